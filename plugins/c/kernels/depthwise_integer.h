/* Depthwise convolutions for any integer types, in tiles of `lanes` channels with a block of one weight. */
#pragma once

#include "dsp.h"
#include "layer.h"
#include "taps.h"

TP_INLINE void tp_add_tap(const tp_layer* l, const int8_t* w, const uint8_t* x, int32_t channel, int32_t* sums) {
#ifdef TP_DSP
  if (l->lanes == 4 && tp_multiplier(l) == 1 && l->data_bits == 8) {
    uint32_t word = tp_word(x), weights = tp_word(w), a, b;
    __asm(
        "sxtb16 %[a], %[x]\n\tsxtb16 %[b], %[w]\n\t"
        "smlabb %[s0], %[a], %[b], %[s0]\n\tsmlatt %[s2], %[a], %[b], %[s2]\n\t"
        "sxtb16 %[a], %[x], ror #8\n\tsxtb16 %[b], %[w], ror #8\n\t"
        "smlabb %[s1], %[a], %[b], %[s1]\n\tsmlatt %[s3], %[a], %[b], %[s3]"
        : [s0] "+&r"(sums[0]), [s1] "+&r"(sums[1]), [s2] "+&r"(sums[2]), [s3] "+&r"(sums[3]), [a] "=&r"(a), [b] "=&r"(b)
        : [x] "r"(word), [w] "r"(weights)
        : "memory");
    return;
  }
  if (l->lanes == 4 && tp_multiplier(l) == 1) {
    const uint32_t weights = tp_word(w), even = tp_even_bytes(weights), odd = tp_odd_bytes(weights);
    __asm(
        "smlabb %[s0], %[low], %[even], %[s0]\n\tsmlatb %[s1], %[low], %[odd], %[s1]\n\t"
        "smlabt %[s2], %[high], %[even], %[s2]\n\tsmlatt %[s3], %[high], %[odd], %[s3]"
        : [s0] "+&r"(sums[0]), [s1] "+&r"(sums[1]), [s2] "+&r"(sums[2]), [s3] "+&r"(sums[3])
        : [low] "r"(tp_word(x)), [high] "r"(tp_word(x + 4)), [even] "r"(even), [odd] "r"(odd)
        : "memory");
    return;
  }
#endif
  TP_UNROLL(8)
  for (int32_t i = 0; i < l->lanes; ++i)
    sums[i] = tp_add(sums[i], tp_load(x, l->data_bits, tp_lane_source(l, channel, i)) * w[i]);
#if defined(__GNUC__) && defined(__arm__)
  /* Else GCC loads all taps first, and runs out of registers. */
  if (l->lanes == 4) __asm volatile("" : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) : : "memory");
#endif
}

/* Of eight lanes, the scales list the even ones first. */
TP_INLINE int32_t tp_scale_lane(const tp_layer* l, int32_t i) { return l->lanes == 8 ? i / 2 + 4 * (i % 2) : i; }

TP_INLINE void tp_depthwise_integer(const tp_layer* l, TP_LAYER_PARAMETERS) {
  const tp_window* const window = &l->window;
  int32_t* const offsets = (int32_t*)(void*)scratch;
  const uint8_t* const padding = tp_padding_pixel(window, scratch);
  for (tp_taps taps = tp_before_taps(window, in, first, count); tp_next_taps(window, &taps, in, offsets, padding);) {
    const int8_t* w = (const int8_t*)weights;
    const int32_t* group = (const int32_t*)scales;
    for (int32_t channel = 0; channel < l->outputs; channel += l->lanes, group += tp_group_words(l)) {
      const uint8_t* const base = taps.base + tp_tile_source(l, channel);
      int32_t sums[8];
      TP_UNROLL(8)
      for (int32_t i = 0; i < l->lanes; ++i) sums[i] = l->form == TP_WIDE ? 0 : group[tp_scale_lane(l, i)];
      TP_UNROLL(9)
      for (int32_t tap = 0; tap < l->depth; ++tap, w += l->lanes) tp_add_tap(l, w, base + offsets[tap], channel, sums);
      TP_UNROLL(8)
      for (int32_t i = 0; i < l->lanes; ++i) {
        if (!tp_has_channel(l, l->lanes, channel, i)) break;
        const int32_t lane = tp_scale_lane(l, i);
        const int64_t sum = l->form == TP_WIDE ? sums[i] + tp_bias(l, group, lane) : sums[i];
        tp_store(out, l->output_bits, channel + i, tp_result(l, sum, tp_factor_of(l, group, lane)));
      }
    }
    out += l->output_pixel_bytes;
  }
}
