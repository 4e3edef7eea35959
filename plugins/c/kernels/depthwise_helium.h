/* Depthwise convolutions with Helium: eight channels at a time, the even and the odd ones summed apart. */
#pragma once

#include "depthwise_integer.h"

#ifdef TP_HELIUM
/* In assembly, since GCC 12 spills the vectors. */
/* clang-format off */
#define TP_BYTES_IN_A_ROW(at) "vldrb.s16 %q[x], [%[" at "]]\n\t"
#define TP_HALVES_IN_A_ROW(at) "vldrh.16 %q[x], [%[" at "]]\n\t"
#define TP_GATHERED_BYTES(at) "vldrb.s16 %q[x], [%[" at "], %q[sources]]\n\t"
#define TP_GATHERED_HALVES(at) "vldrh.u16 %q[x], [%[" at "], %q[sources], uxtw #1]\n\t"
#define TP_VTAP(offset, load)                                                            \
  "add %[" offset "], %[base]\n\t" load(offset) "vldrb.s16 %q[weight], [%[w]], #8\n\t"   \
  "vmullb.s16 %q[part], %q[x], %q[weight]\n\tvadd.i32 %q[even], %q[even], %q[part]\n\t" \
  "vmullt.s16 %q[part], %q[x], %q[weight]\n\tvadd.i32 %q[odd], %q[odd], %q[part]\n\t"
#define TP_ONE_VTAP(load) "ldr %[one], [%[tap]]\n\t" TP_VTAP("one", load)
#define TP_TWO_VTAPS(load) "ldrd %[one], %[two], [%[tap]], #8\n\t" TP_VTAP("one", load) TP_VTAP("two", load)
#define TP_VTAPS(text, early, ...)                                                                            \
  __asm volatile(text : [even] "+" early "w"(even), [odd] "+" early "w"(odd), [w] "+&l"(w), [tap] "+&r"(tap), \
                 [one] "=&l"(one), [two] "=&l"(two), [x] "=" early "w"(x), [weight] "=" early "w"(weight),    \
                 [part] "=" early "w"(part) : __VA_ARGS__ : "memory")
#define TP_ANY_VTAPS(form)                                                                                       \
  if (tp_multiplier(l) == 1 && l->data_bits == 8) TP_VTAPS(form(TP_BYTES_IN_A_ROW), "", [base] "r"(base));       \
  else if (tp_multiplier(l) == 1) TP_VTAPS(form(TP_HALVES_IN_A_ROW), "", [base] "r"(base));                      \
  else if (l->data_bits == 8) TP_VTAPS(form(TP_GATHERED_BYTES), "&", [base] "r"(base), [sources] "w"(sources)); \
  else TP_VTAPS(form(TP_GATHERED_HALVES), "&", [base] "r"(base), [sources] "w"(sources))
/* clang-format on */

/* `tp_lane_source` of all eight. The product with the reciprocal is exact for a multiplier of up to 128. */
TP_INLINE uint16x8_t tp_lane_sources(const tp_layer* l, int32_t channel) {
  const uint16x8_t lanes = vidupq_n_u16((uint32_t)tp_tile_phase(l, channel), 1);
  return vmulhq_u16(lanes, vdupq_n_u16((uint16_t)(65535 / tp_multiplier(l) + 1)));
}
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
      const uint8_t* const base = taps.base + tp_tile_source(l, channel);
      const uint16x8_t sources = tp_multiplier(l) == 1 ? vdupq_n_u16(0) : tp_lane_sources(l, channel);
      const int32_t* tap = offsets;
      int32_t one, two;
      TP_UNROLL(4)
      for (int32_t left = l->depth / 2; left > 0; --left) {
        TP_ANY_VTAPS(TP_TWO_VTAPS);
      }
      if (l->depth % 2) {
        TP_ANY_VTAPS(TP_ONE_VTAP);
      }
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
