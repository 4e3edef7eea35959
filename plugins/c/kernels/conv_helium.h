/* Convolutions and dense layers with Helium, whose VMLADAVA adds 16 or 8 products to a register. Two tiles of two
 * channels fill a vector, which is rescaled at once. */
#pragma once

#include "conv_integer.h"

#ifdef TP_HELIUM
/* The loops are in assembly, since GCC 12 spills their vectors. Loads and products alternate, so that they overlap. */
/* clang-format off */
#define TP_VLOAD(vector, pointer) "vldrb.8 %q[" vector "], [%[" pointer "]], #16\n\t"
#define TP_VMAC(kind, sum, data) "vmladav" kind " %[" sum "], %q[" data "], %q[w]\n\t"
#define TP_BYTES(pointer) TP_VLOAD("w", pointer)
#define TP_WIDENED(pointer) "vldrb.s16 %q[w], [%[" pointer "]], #8\n\t"
#define TP_LOW_NIBBLES(pointer) TP_VLOAD("both", pointer) "vshl.s8 %q[w], %q[both], #4\n\tvshr.s8 %q[w], %q[w], #4\n\t"
#define TP_HIGH_NIBBLES(pointer) "vshr.s8 %q[w], %q[both], #4\n\t"
#define TP_TWO_PATCHES(kind, first, second)                                                              \
  TP_VLOAD("x", "a") first("u") TP_VMAC(kind, "a0", "x") TP_VLOAD("y", "other") TP_VMAC(kind, "b0", "y") \
  second("u") TP_VMAC(kind, "a1", "x") TP_VMAC(kind, "b1", "y")
#define TP_TWO_TILES(kind, first, second)                                                     \
  TP_VLOAD("x", "a") first("u") TP_VMAC(kind, "a0", "x") second("u") TP_VMAC(kind, "a1", "x") \
  first("other") TP_VMAC(kind, "b0", "x") second("other") TP_VMAC(kind, "b1", "x")
#define TP_VSTEP(sum, pointer, text, ...)                                                                     \
  __asm volatile(text : [a0] sum(sums.a0), [b0] sum(sums.b0), [a1] sum(sums.a1), [b1] sum(sums.b1), [a] "+r"(a), \
                 [u] pointer(*u), [other] pointer(other), [x] "=w"(x), [w] "=w"(w), __VA_ARGS__ : : "memory")
#define TP_VSTEP_OF(form, sum, add)                                                                             \
  if (l->weight_bits == 4)                                                                                      \
    TP_VSTEP(sum, "+r", form(add ".s8", TP_LOW_NIBBLES, TP_HIGH_NIBBLES), [y] "=w"(y), [both] "=w"(both));      \
  else if (l->data_bits == 16) TP_VSTEP(sum, "+l", form(add ".s16", TP_WIDENED, TP_WIDENED), [y] "=w"(y));      \
  else TP_VSTEP(sum, "+r", form(add ".s8", TP_BYTES, TP_BYTES), [y] "=w"(y))
#define TP_ANY_VSTEP(sum, add)                                      \
  if (tp_is_one_pixel(l)) { TP_VSTEP_OF(TP_TWO_TILES, sum, add); } \
  else { TP_VSTEP_OF(TP_TWO_PATCHES, sum, add); }
/* clang-format on */

/* The tile at `*u`, which it moves past, on the patches `a` and `other`. For a layer of one pixel, `other` is a second
 * tile instead. */
TP_INLINE tp_tile tp_helium_tile(const tp_layer* l, const uint8_t** u, const uint8_t* a, const uint8_t* other) {
  tp_tile sums;
  int8x16_t x, y, w, both;
  TP_ANY_VSTEP("=Te", "");
  TP_UNROLL(4)
  for (int32_t left = tp_blocks(l) - 1; left > 0; --left) {
    TP_ANY_VSTEP("+Te", "a");
  }
  return sums;
}

TP_INLINE int32x4_t tp_lower_lanes(int32_t first, int32_t second) {
  int32x4_t lanes;
  __asm volatile("vmov %e0, %1, %2" : "=w"(lanes) : "r"(first), "r"(second));
  return lanes;
}

TP_INLINE int32x4_t tp_with_upper_lanes(int32x4_t lanes, int32_t third, int32_t fourth) {
  __asm volatile("vmov %f0, %1, %2" : "+w"(lanes) : "r"(third), "r"(fourth));
  return lanes;
}

TP_INLINE void tp_helium_store(const tp_layer* l, int32x4_t sums, tp_factors factors, uint8_t* out, int32_t channel) {
  int32x4_t steps = tp_rescale_lanes(l, sums, factors);
  if (l->zero_point != 0) steps = vaddq_n_s32(steps, l->zero_point);
  steps = vminq_s32(vmaxq_s32(steps, vdupq_n_s32(l->min)), vdupq_n_s32(l->max));
  const mve_pred16_t lanes = vctp32q(l->outputs - channel);
  if (l->output_bits == 8 && l->outputs % 4 == 0) vstrbq_s32((int8_t*)out + channel, steps);
  else if (l->output_bits == 8) vstrbq_p_s32((int8_t*)out + channel, steps, lanes);
  else if (l->outputs % 4 == 0) vstrhq_s32((int16_t*)(void*)out + channel, steps);
  else vstrhq_p_s32((int16_t*)(void*)out + channel, steps, lanes);
}
#endif

TP_INLINE void tp_conv_helium(const tp_layer* l, TP_LAYER_PARAMETERS) {
#ifdef TP_HELIUM
  const int32_t tile_bytes = tp_blocks(l) * l->block * l->weight_bits / 4;
  for (tp_pair pair = tp_before_pairs(l, out, first, count); tp_next_pair(l, &pair, in, scratch);) {
    const uint8_t* w = (const uint8_t*)weights;
    const int32_t* group = (const int32_t*)scales;
    TP_UNROLL(1)
    for (int32_t channel = 0; channel < l->outputs; channel += 4, group += tp_group_words(l)) {
      tp_tile sums = tp_helium_tile(l, &w, pair.a, tp_is_one_pixel(l) ? w + tile_bytes : pair.b);
      int32x4_t of_a = tp_lower_lanes(sums.a0, sums.a1);
      if (tp_is_one_pixel(l)) {
        of_a = vaddq_s32(tp_with_upper_lanes(of_a, sums.b0, sums.b1), vldrwq_s32(group));
        tp_helium_store(l, of_a, tp_factors_of(l, group, 0), pair.out_a, channel);
        w += tile_bytes;
        continue;
      }
      int32x4_t of_b = tp_lower_lanes(sums.b0, sums.b1);
      sums = tp_helium_tile(l, &w, pair.a, pair.b);
      const int32x4_t biases = vldrwq_s32(group);
      of_a = vaddq_s32(tp_with_upper_lanes(of_a, sums.a0, sums.a1), biases);
      of_b = vaddq_s32(tp_with_upper_lanes(of_b, sums.b0, sums.b1), biases);
      const tp_factors factors = tp_factors_of(l, group, 0);
      tp_helium_store(l, of_a, factors, pair.out_a, channel);
      tp_helium_store(l, of_b, factors, pair.out_b, channel);
    }
  }
#else
  tp_conv_integer(l, weights, scales, in, out, scratch, first, count);
#endif
}
