/* Four output channels of a float layer. Its weights are floats, or int8 with a scale for each channel; a group of its
 * scales is four biases, followed by those four scales. */
#pragma once

#include "layer.h"

#ifdef TP_HELIUM_FLOAT
typedef float32x4_t tp_lanes;

TP_INLINE tp_lanes tp_zero_lanes(void) { return vdupq_n_f32(0); }
TP_INLINE tp_lanes tp_float_lanes(const float* from) { return vldrwq_f32(from); }
TP_INLINE tp_lanes tp_byte_lanes(const int8_t* from) { return vcvtq_f32_s32(vldrbq_s32(from)); }
TP_INLINE tp_lanes tp_mac_lanes(tp_lanes sums, tp_lanes a, tp_lanes b) { return vfmaq_f32(sums, a, b); }
TP_INLINE tp_lanes tp_mac_scalar(tp_lanes sums, tp_lanes a, float b) { return vfmaq_n_f32(sums, a, b); }
#else
typedef struct {
  float lane[4];
} tp_lanes;

TP_INLINE tp_lanes tp_zero_lanes(void) {
  const tp_lanes lanes = {{0, 0, 0, 0}};
  return lanes;
}

TP_INLINE tp_lanes tp_float_lanes(const float* from) {
  const tp_lanes lanes = {{from[0], from[1], from[2], from[3]}};
  return lanes;
}

TP_INLINE tp_lanes tp_byte_lanes(const int8_t* from) {
  const tp_lanes lanes = {{from[0], from[1], from[2], from[3]}};
  return lanes;
}

TP_INLINE tp_lanes tp_mac_lanes(tp_lanes sums, tp_lanes a, tp_lanes b) {
  TP_UNROLL(4)
  for (int32_t i = 0; i < 4; ++i) sums.lane[i] = tp_mac(sums.lane[i], a.lane[i], b.lane[i]);
  return sums;
}

TP_INLINE tp_lanes tp_mac_scalar(tp_lanes sums, tp_lanes a, float b) {
  const tp_lanes spread = {{b, b, b, b}};
  return tp_mac_lanes(sums, a, spread);
}
#endif

TP_INLINE tp_lanes tp_weight_lanes(const tp_layer* l, const void* from) {
  return l->weight_bits == 8 ? tp_byte_lanes((const int8_t*)from) : tp_float_lanes((const float*)from);
}

TP_INLINE void tp_finish_lanes(const tp_layer* l, tp_lanes sums, const void* scales, int32_t channel, uint8_t* pixel) {
  const float* const group = (const float*)scales + (l->weight_bits == 8 ? 2 * channel : channel);
  float* const out = (float*)(void*)pixel + channel;
#ifdef TP_HELIUM_FLOAT
  sums = l->weight_bits == 8 ? vfmaq_f32(vldrwq_f32(group), sums, vldrwq_f32(group + 4))
                             : vaddq_f32(sums, vldrwq_f32(group));
  /* VMAXNM would turn NaN into the limit. */
  if (l->min_float > -INFINITY) sums = vdupq_m_n_f32(sums, l->min_float, vcmpgtq_f32(vdupq_n_f32(l->min_float), sums));
  if (l->max_float < INFINITY) sums = vdupq_m_n_f32(sums, l->max_float, vcmpgtq_n_f32(sums, l->max_float));
  if (l->outputs % 4 == 0) vstrwq_f32(out, sums);
  else vstrwq_p_f32(out, sums, vctp32q(l->outputs - channel));
#else
  TP_UNROLL(4)
  for (int32_t i = 0; i < 4; ++i) {
    if (!tp_has_channel(l, 4, channel, i)) break;
    const float sum = l->weight_bits == 8 ? sums.lane[i] * group[4 + i] : sums.lane[i];
    out[i] = tp_clamp_float(sum + group[i], l->min_float, l->max_float);
  }
#endif
}
