/* float32 convolutions and dense layers, in tiles of four channels. */
#pragma once

#include "float_lanes.h"
#include "patches.h"

TP_INLINE void tp_conv_float(const tp_layer* l, TP_LAYER_PARAMETERS) {
  for (tp_pair pair = tp_before_pairs(l, out, first, count); tp_next_pair(l, &pair, in, scratch);) {
    const float *const a = (const float*)(const void*)pair.a, *const b = (const float*)(const void*)pair.b;
    const uint8_t* w = (const uint8_t*)weights;
    for (int32_t channel = 0; channel < l->outputs; channel += 4) {
      tp_lanes of_a = tp_zero_lanes(), of_b = tp_zero_lanes();
      TP_UNROLL(4)
      for (int32_t k = 0; k < l->depth; ++k, w += l->weight_bits / 2) {
        const tp_lanes lanes = tp_weight_lanes(l, w);
        of_a = tp_mac_scalar(of_a, lanes, a[k]);
        if (!tp_is_one_pixel(l)) of_b = tp_mac_scalar(of_b, lanes, b[k]);
      }
      tp_finish_lanes(l, of_a, scales, channel, pair.out_a);
      if (!tp_is_one_pixel(l)) tp_finish_lanes(l, of_b, scales, channel, pair.out_b);
    }
  }
}
