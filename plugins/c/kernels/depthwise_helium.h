/* Depthwise convolutions with Helium: eight channels at a time, the even and the odd ones summed apart. */
#pragma once

#include "depthwise_integer.h"

#ifdef TP_HELIUM
/* In assembly, since GCC 12 spills the vectors. */
/* clang-format off */
#define TP_VTAP(offset, load)                                                                          \
  "add %[" offset "], %[base]\n\t" load " %q[x], [%[" offset "]]\n\tvldrb.s16 %q[weight], [%[w]], #8\n\t" \
  "vmullb.s16 %q[part], %q[x], %q[weight]\n\tvadd.i32 %q[even], %q[even], %q[part]\n\t"               \
  "vmullt.s16 %q[part], %q[x], %q[weight]\n\tvadd.i32 %q[odd], %q[odd], %q[part]\n\t"
#define TP_ONE_VTAP(load) "ldr %[one], [%[tap]]\n\t" TP_VTAP("one", load)
#define TP_TWO_VTAPS(load) "ldrd %[one], %[two], [%[tap]], #8\n\t" TP_VTAP("one", load) TP_VTAP("two", load)
#define TP_VTAPS(text)                                                                                    \
  __asm volatile(text : [even] "+w"(even), [odd] "+w"(odd), [w] "+&l"(w), [tap] "+&r"(tap), [one] "=&l"(one), \
                 [two] "=&l"(two), [x] "=w"(x), [weight] "=w"(weight), [part] "=w"(part)                  \
                 : [base] "r"(taps.base + channel * (l->data_bits / 8)) : "memory")
/* clang-format on */
#endif

TP_INLINE void tp_depthwise_helium(const tp_layer* l, TP_LAYER_PARAMETERS) {
#ifdef TP_HELIUM
  const tp_window* const window = &l->window;
  int32_t* const offsets = (int32_t*)(void*)scratch;
  const uint8_t* const padding = tp_padding_pixel(window, scratch);
  for (tp_taps taps = tp_before_taps(window, in, first, count); tp_next_taps(window, &taps, in, offsets, padding);) {
    const int8_t* w = (const int8_t*)weights;
    const int32_t* group = (const int32_t*)scales;
    TP_UNROLL(1)
    for (int32_t channel = 0; channel < l->outputs; channel += 8, group += tp_group_words(l)) {
      int32x4_t even = vldrwq_s32(group), odd = vldrwq_s32(group + 4), x, weight, part;
      const int32_t* tap = offsets;
      int32_t one, two;
      TP_UNROLL(4)
      for (int32_t left = l->depth / 2; left > 0; --left) {
        if (l->data_bits == 8) TP_VTAPS(TP_TWO_VTAPS("vldrb.s16"));
        else TP_VTAPS(TP_TWO_VTAPS("vldrh.16"));
      }
      if (l->depth % 2 && l->data_bits == 8) TP_VTAPS(TP_ONE_VTAP("vldrb.s16"));
      else if (l->depth % 2) TP_VTAPS(TP_ONE_VTAP("vldrh.16"));
      even = tp_rescale_lanes(l, even, tp_factors_of(l, group, 0));
      odd = tp_rescale_lanes(l, odd, tp_factors_of(l, group, 4));
      int16x8_t steps = vqmovntq_s32(vqmovnbq_s32(vreinterpretq_s16_s32(even), even), odd);
      if (l->zero_point != 0) steps = vqaddq_n_s16(steps, (int16_t)l->zero_point);
      steps = vminq_s16(vmaxq_s16(steps, vdupq_n_s16((int16_t)l->min)), vdupq_n_s16((int16_t)l->max));
      const mve_pred16_t lanes = vctp16q(l->outputs - channel);
      if (l->output_bits == 8 && l->outputs % 8 == 0) vstrbq_s16((int8_t*)out + channel, steps);
      else if (l->output_bits == 8) vstrbq_p_s16((int8_t*)out + channel, steps, lanes);
      else if (l->outputs % 8 == 0) vstrhq_s16((int16_t*)(void*)out + channel, steps);
      else vstrhq_p_s16((int16_t*)(void*)out + channel, steps, lanes);
    }
    out += l->output_pixel_bytes;
  }
#else
  tp_depthwise_integer(l, weights, scales, in, out, scratch, first, count);
#endif
}
