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

/* Does the first channels of an int8 pool several at a time, and tells how many. */
TP_INLINE int32_t tp_pool_bytes(const tp_pool* p, const uint8_t* base, const int32_t* offsets, int32_t count,
                                uint8_t* out) {
  int32_t channel = 0;
#if defined(TP_HELIUM)
  for (; p->kind == TP_MAXIMUM && channel < p->channels; channel += 16) {
    int8x16_t most = vdupq_n_s8((int8_t)p->min);
    TP_UNROLL(4)
    for (int32_t tap = 0; tap < count; ++tap)
      most = vmaxq_s8(most, vldrbq_s8((const int8_t*)base + channel + offsets[tap]));
    if (p->max < 127) most = vminq_s8(most, vdupq_n_s8((int8_t)p->max));
    vstrbq_p_s8((int8_t*)out + channel, most, vctp8q(p->channels - channel));
  }
  for (; p->kind == TP_AVERAGE && channel < p->channels; channel += 4) {
    int32_t totals[4];
    int32x4_t sums = vdupq_n_s32(0);
    TP_UNROLL(4)
    for (int32_t tap = 0; tap < count; ++tap)
      sums = vaddq_s32(sums, vldrbq_s32((const int8_t*)base + channel + offsets[tap]));
    vstrwq_s32(totals, sums);
    for (int32_t i = 0; i < 4 && channel + i < p->channels; ++i) {
      tp_store(out, 8, channel + i, tp_clamp(tp_average(totals[i], tp_max(count, 1)), p->min, p->max));
    }
  }
#elif defined(TP_DSP)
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
#else
  (void)p, (void)base, (void)offsets, (void)count, (void)out;
#endif
  return channel;
}

TP_INLINE void tp_pool_rows(const tp_pool* p, const uint8_t* in, uint8_t* out, uint8_t* scratch, int32_t first,
                            int32_t count) {
  const tp_window* const window = &p->window;
  int32_t* const offsets = (int32_t*)(void*)scratch;
  for (tp_taps taps = tp_before_taps(window, in, first, count); tp_next_taps(window, &taps, in, offsets, 0);) {
    int32_t channel = p->bits == 8 ? tp_pool_bytes(p, taps.base, offsets, taps.count, out) : 0;
    for (; channel < p->channels; ++channel) {
      const uint8_t* const base = taps.base + channel * (p->bits / 8);
      if (p->bits == 32) ((float*)(void*)out)[channel] = tp_pool_float(p, base, offsets, taps.count);
      else tp_store(out, p->bits, channel, tp_pool_integer(p, base, offsets, taps.count));
    }
    out += window->pixel_bytes;
  }
}
