/* float32 depthwise convolutions, in tiles of four channels. */
#pragma once

#include "float_lanes.h"
#include "taps.h"

TP_INLINE tp_lanes tp_source_lanes(const tp_layer* l, const float* x, int32_t channel) {
  if (tp_multiplier(l) == 1) return tp_float_lanes(x);
#ifdef TP_HELIUM_FLOAT
  const uint32x4_t sources = {0, (uint32_t)tp_lane_source(l, channel, 1), (uint32_t)tp_lane_source(l, channel, 2),
                              (uint32_t)tp_lane_source(l, channel, 3)};
  return vldrwq_gather_shifted_offset_f32(x, sources);
#else
  const tp_lanes lanes = {
      {x[0], x[tp_lane_source(l, channel, 1)], x[tp_lane_source(l, channel, 2)], x[tp_lane_source(l, channel, 3)]}};
  return lanes;
#endif
}

TP_INLINE void tp_depthwise_float(const tp_layer* l, TP_LAYER_PARAMETERS) {
  const tp_window* const window = &l->window;
  int32_t* const offsets = (int32_t*)(void*)scratch;
  const uint8_t* const padding = tp_padding_pixel(window, scratch);
  for (tp_taps taps = tp_before_taps(window, in, first, count); tp_next_taps(window, &taps, in, offsets, padding);) {
    const uint8_t* w = (const uint8_t*)weights;
    for (int32_t channel = 0; channel < l->outputs; channel += 4) {
      const uint8_t* const base = taps.base + tp_tile_source(l, channel);
      tp_lanes sums = tp_zero_lanes();
      TP_UNROLL(3)
      for (int32_t tap = 0; tap < l->depth; ++tap, w += l->weight_bits / 2) {
        const tp_lanes x = tp_source_lanes(l, (const float*)(const void*)(base + offsets[tap]), channel);
        sums = tp_mac_lanes(sums, x, tp_weight_lanes(l, w));
      }
      tp_finish_lanes(l, sums, scales, channel, out);
    }
    out += l->output_pixel_bytes;
  }
}
