/* int8 convolutions and dense layers with Helium, whose VMLADAVA adds sixteen products to a register. Two tiles of two
 * channels fill a vector, which is rescaled at once. */
#pragma once

#include "conv_integer.h"

#ifdef TP_HELIUM
typedef struct {
  int8x16_t first, second;
} tp_two_vectors;

TP_INLINE tp_two_vectors tp_helium_weights(const tp_layer* l, const int8_t* tile, int32_t block) {
  tp_two_vectors w;
  if (l->weight_bits == 4) {
    const int8x16_t both = vldrbq_s8(tile + 16 * block);
    w.first = vshrq_n_s8(vshlq_n_s8(both, 4), 4), w.second = vshrq_n_s8(both, 4);
  } else {
    w.first = vldrbq_s8(tile + 32 * block), w.second = vldrbq_s8(tile + 32 * block + 16);
  }
  return w;
}

/* The tiles at `u` and at `v` on the patches `a` and `b`; one of the two pairs is the same twice. */
TP_INLINE tp_tile tp_helium_tile(const tp_layer* l, const int8_t* u, const int8_t* v, const int8_t* a,
                                 const int8_t* b) {
  tp_tile sums;
  int8x16_t x = vldrbq_s8(a), y = vldrbq_s8(b);
  tp_two_vectors p = tp_helium_weights(l, u, 0), q = tp_helium_weights(l, v, 0);
  sums.a0 = vmladavq_s8(x, p.first), sums.b0 = vmladavq_s8(y, q.first);
  sums.a1 = vmladavq_s8(x, p.second), sums.b1 = vmladavq_s8(y, q.second);
  TP_UNROLL(4)
  for (int32_t block = 1; block < tp_blocks(l); ++block) {
    x = vldrbq_s8(a + 16 * block), y = vldrbq_s8(b + 16 * block);
    p = tp_helium_weights(l, u, block), q = tp_helium_weights(l, v, block);
    sums.a0 = vmladavaq_s8(sums.a0, x, p.first), sums.b0 = vmladavaq_s8(sums.b0, y, q.first);
    sums.a1 = vmladavaq_s8(sums.a1, x, p.second), sums.b1 = vmladavaq_s8(sums.b1, y, q.second);
  }
  return sums;
}

TP_INLINE int32x4_t tp_lower_lanes(int32_t first, int32_t second) {
  int32x4_t lanes;
  __asm("vmov %e0, %1, %2" : "=w"(lanes) : "r"(first), "r"(second));
  return lanes;
}

TP_INLINE int32x4_t tp_with_upper_lanes(int32x4_t lanes, int32_t third, int32_t fourth) {
  __asm("vmov %f0, %1, %2" : "+w"(lanes) : "r"(third), "r"(fourth));
  return lanes;
}

TP_INLINE void tp_helium_store(const tp_layer* l, int32x4_t sums, tp_factors factors, uint8_t* out, int32_t channel) {
  int32x4_t steps = tp_rescale_lanes(l, sums, factors);
  if (l->zero_point != 0) steps = vaddq_n_s32(steps, l->zero_point);
  steps = vminq_s32(vmaxq_s32(steps, vdupq_n_s32(l->min)), vdupq_n_s32(l->max));
  if (l->outputs % 4 == 0) vstrbq_s32((int8_t*)out + channel, steps);
  else vstrbq_p_s32((int8_t*)out + channel, steps, vctp32q(l->outputs - channel));
}
#endif

TP_INLINE void tp_conv_helium(const tp_layer* l, TP_LAYER_PARAMETERS) {
#ifdef TP_HELIUM
  const int32_t tile_bytes = tp_blocks(l) * 4 * l->weight_bits;
  for (tp_pair pair = tp_before_pairs(l, out, first, count); tp_next_pair(l, &pair, in, scratch);) {
    const int8_t *const a = (const int8_t*)pair.a, *const b = (const int8_t*)pair.b, *w = (const int8_t*)weights;
    const int32_t* group = (const int32_t*)scales;
    for (int32_t channel = 0; channel < l->outputs; channel += 4, group += tp_group_words(l), w += 2 * tile_bytes) {
      if (tp_is_one_pixel(l)) {
        const tp_tile sums = tp_helium_tile(l, w, w + tile_bytes, a, a);
        const int32x4_t lanes = tp_with_upper_lanes(tp_lower_lanes(sums.a0, sums.a1), sums.b0, sums.b1);
        tp_helium_store(l, vaddq_s32(lanes, vldrwq_s32(group)), tp_factors_of(l, group, 0), pair.out_a, channel);
        continue;
      }
      tp_tile sums = tp_helium_tile(l, w, w, a, b);
      int32x4_t of_a = tp_lower_lanes(sums.a0, sums.a1), of_b = tp_lower_lanes(sums.b0, sums.b1);
      sums = tp_helium_tile(l, w + tile_bytes, w + tile_bytes, a, b);
      of_a = tp_with_upper_lanes(of_a, sums.a0, sums.a1), of_b = tp_with_upper_lanes(of_b, sums.b0, sums.b1);
      const int32x4_t biases = vldrwq_s32(group);
      const tp_factors factors = tp_factors_of(l, group, 0);
      tp_helium_store(l, vaddq_s32(of_a, biases), factors, pair.out_a, channel);
      tp_helium_store(l, vaddq_s32(of_b, biases), factors, pair.out_b, channel);
    }
  }
#else
  tp_conv_integer(l, weights, scales, in, out, scratch, first, count);
#endif
}
