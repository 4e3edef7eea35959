/* Pools. Padding counts for nothing, not even in the divisor. */
#pragma once

#include "dsp.h"
#include "rescale.h"
#include "taps.h"

enum { TP_MAXIMUM, TP_AVERAGE, TP_ROOT_MEAN_SQUARE };

typedef struct {
  tp_window window;
  int32_t kind;
  int32_t bits; /* 32 stands for float */
  int32_t channels;
  int32_t min, max;
  float min_float, max_float;
} tp_pool;

/* Halves go away from zero. */
TP_INLINE int32_t tp_average(int32_t total, int32_t count) {
  return (total > 0 ? total + count / 2 : total - count / 2) / count;
}

TP_INLINE float tp_pool_float(const tp_pool* p, const uint8_t* base, const int32_t* offsets, int32_t count) {
  float total = p->kind == TP_MAXIMUM ? -0x1.fffffep127f : 0;
  for (int32_t tap = 0; tap < count; ++tap) {
    const float x = *(const float*)(const void*)(base + offsets[tap]);
    if (p->kind == TP_MAXIMUM) total = total < x ? x : total;
    else total += p->kind == TP_AVERAGE ? x : x * x;
  }
  if (p->kind != TP_MAXIMUM) total /= (float)tp_max(count, 1);
  return tp_clamp_float(p->kind == TP_ROOT_MEAN_SQUARE ? sqrtf(total) : total, p->min_float, p->max_float);
}

TP_INLINE int32_t tp_pool_integer(const tp_pool* p, const uint8_t* base, const int32_t* offsets, int32_t count) {
  int32_t total = p->kind == TP_MAXIMUM ? p->min : 0;
  TP_UNROLL(4)
  for (int32_t tap = 0; tap < count; ++tap) {
    const int32_t x = tp_load(base + offsets[tap], p->bits, 0);
    total = p->kind == TP_MAXIMUM ? tp_max(total, x) : total + x;
  }
  return tp_clamp(p->kind == TP_MAXIMUM ? total : tp_average(total, tp_max(count, 1)), p->min, p->max);
}

#if defined(TP_HELIUM)
/* `tp_average` as a product with the reciprocal of `2 * count`, which is exact while `2^bits * count^2` is small. */
TP_INLINE int tp_has_exact_reciprocal(const tp_pool* p) {
  return tp_window_taps(&p->window) <= (p->bits == 8 ? 2048 : 128);
}

TP_INLINE int32x4_t tp_average_lanes(int32x4_t totals, int32_t count) {
  const uint32x4_t doubled = vreinterpretq_u32_s32(vaddq_n_s32(vshlq_n_s32(vabsq_s32(totals), 1), count));
  const int32x4_t size = vreinterpretq_s32_u32(vmulhq_u32(doubled, vdupq_n_u32(0x80000000U / (uint32_t)count + 1)));
  return vnegq_m_s32(size, size, vcmpltq_n_s32(totals, 0));
}

/* Does the first channels of an integer pool several at a time, and tells how many. */
TP_INLINE int32_t tp_pool_vectors(const tp_pool* p, const uint8_t* base, const int32_t* offsets, int32_t count,
                                  uint8_t* out) {
  const int32_t size = p->bits / 8;
  int32_t channel = 0;
  for (; p->kind == TP_MAXIMUM && p->bits == 8 && channel < p->channels; channel += 16) {
    int8x16_t most = vdupq_n_s8((int8_t)p->min);
    TP_UNROLL(4)
    for (int32_t tap = 0; tap < count; ++tap)
      most = vmaxq_s8(most, vldrbq_s8((const int8_t*)base + channel + offsets[tap]));
    if (p->max < 127) most = vminq_s8(most, vdupq_n_s8((int8_t)p->max));
    vstrbq_p_s8((int8_t*)out + channel, most, vctp8q(p->channels - channel));
  }
  for (; (p->kind == TP_MAXIMUM || tp_has_exact_reciprocal(p)) && channel < p->channels; channel += 4) {
    int32x4_t totals = vdupq_n_s32(p->kind == TP_MAXIMUM ? p->min : 0);
    TP_UNROLL(4)
    for (int32_t tap = 0; tap < count; ++tap) {
      const void* const from = base + channel * size + offsets[tap];
      const int32x4_t x = size == 1 ? vldrbq_s32((const int8_t*)from) : vldrhq_s32((const int16_t*)from);
      totals = p->kind == TP_MAXIMUM ? vmaxq_s32(totals, x) : vaddq_s32(totals, x);
    }
    if (p->kind == TP_AVERAGE) totals = vmaxq_s32(tp_average_lanes(totals, tp_max(count, 1)), vdupq_n_s32(p->min));
    if (p->max < (1 << (p->bits - 1)) - 1) totals = vminq_s32(totals, vdupq_n_s32(p->max));
    const mve_pred16_t lanes = p->channels % 4 == 0 ? 0xFFFF : vctp32q(p->channels - channel);
    if (size == 1) vstrbq_p_s32((int8_t*)out + channel, totals, lanes);
    else vstrhq_p_s32((int16_t*)(void*)out + channel, totals, lanes);
  }
  return channel;
}
#elif defined(TP_DSP)
TP_INLINE int32_t tp_pool_vectors(const tp_pool* p, const uint8_t* base, const int32_t* offsets, int32_t count,
                                  uint8_t* out) {
  int32_t channel = 0;
  if (p->bits != 8) return 0;
  for (; p->kind == TP_MAXIMUM && p->max == 127 && channel + 4 <= p->channels; channel += 4) {
    uint32_t most = (uint8_t)p->min * 0x01010101U, difference;
    TP_UNROLL(4)
    for (int32_t tap = 0; tap < count; ++tap) {
      __asm("ssub8 %1, %0, %2\n\tsel %0, %0, %2"
            : "+r"(most), "=&r"(difference)
            : "r"(tp_word(base + channel + offsets[tap]))
            : "cc");
    }
    memcpy(out + channel, &most, 4);
  }
  /* Half a word holds the sum of 256 bytes. */
  for (; p->kind == TP_AVERAGE && tp_window_taps(&p->window) <= 256 && channel + 4 <= p->channels; channel += 4) {
    uint32_t pairs[2] = {0, 0};
    TP_UNROLL(4)
    for (int32_t tap = 0; tap < count; ++tap) {
      __asm("sxtab16 %0, %0, %2\n\tsxtab16 %1, %1, %2, ror #8"
            : "+&r"(pairs[0]), "+&r"(pairs[1])
            : "r"(tp_word(base + channel + offsets[tap])));
    }
    TP_UNROLL(4)
    for (int32_t i = 0; i < 4; ++i) {
      const int32_t total = (int16_t)(pairs[i % 2] >> (i / 2 * 16));
      tp_store(out, 8, channel + i, tp_clamp(tp_average(total, tp_max(count, 1)), p->min, p->max));
    }
  }
  return channel;
}
#endif

TP_INLINE void tp_pool_rows(const tp_pool* p, const uint8_t* in, uint8_t* out, uint8_t* scratch, int32_t first,
                            int32_t count) {
  const tp_window* const window = &p->window;
  int32_t* const offsets = (int32_t*)(void*)scratch;
  for (tp_taps taps = tp_before_taps(window, in, first, count); tp_next_taps(window, &taps, in, offsets, 0);) {
    int32_t channel = 0;
#ifdef TP_DSP
    if (p->bits <= 16) channel = tp_pool_vectors(p, taps.base, offsets, taps.count, out);
#endif
    for (; channel < p->channels; ++channel) {
      const uint8_t* const base = taps.base + channel * (p->bits / 8);
      if (p->bits == 32) ((float*)(void*)out)[channel] = tp_pool_float(p, base, offsets, taps.count);
      else tp_store(out, p->bits, channel, tp_pool_integer(p, base, offsets, taps.count));
    }
    out += window->pixel_bytes;
  }
}
