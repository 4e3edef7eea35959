/* The sum or the maximum of each channel over all pixels, gathered as the rows arrive. */
#pragma once

#include "base.h"

/* Takes `pixels` of 8 or 16 bits into `sums`, which has room for a multiple of four channels. It may read three more.
 */
TP_INLINE void tp_sum_channels(const void* in, int32_t bits, int32_t channels, int32_t pixels, int is_first,
                               int takes_maximum, int32_t* sums) {
  const int32_t start = takes_maximum ? -(1 << (bits - 1)) : 0;
  for (int32_t channel = 0; channel < channels; channel += 4) {
    const uint8_t* x = (const uint8_t*)in + channel * (bits / 8);
#ifdef TP_HELIUM
    int32x4_t lanes = is_first ? vdupq_n_s32(start) : vldrwq_s32(sums + channel);
    for (int32_t left = pixels; left > 0; --left, x += channels * (bits / 8)) {
      const int32x4_t values = bits == 8 ? vldrbq_s32((const int8_t*)x) : vldrhq_s32((const int16_t*)(const void*)x);
      lanes = takes_maximum ? vmaxq_s32(lanes, values) : vaddq_s32(lanes, values);
    }
    vstrwq_s32(sums + channel, lanes);
#else
    int32_t lanes[4];
    TP_UNROLL(4)
    for (int32_t i = 0; i < 4; ++i) lanes[i] = is_first ? start : sums[channel + i];
    for (int32_t left = pixels; left > 0; --left, x += channels * (bits / 8)) {
      TP_UNROLL(4)
      for (int32_t i = 0; i < 4; ++i) {
        const int32_t value = tp_load(x, bits, i);
        lanes[i] = takes_maximum ? tp_max(lanes[i], value) : tp_add(lanes[i], value);
      }
    }
    TP_UNROLL(4)
    for (int32_t i = 0; i < 4; ++i) sums[channel + i] = lanes[i];
#endif
  }
}

TP_INLINE void tp_sum_float_channels(const float* in, int32_t channels, int32_t pixels, int is_first, int takes_maximum,
                                     float* sums) {
  const float start = takes_maximum ? -0x1.fffffep127f : 0;
  for (int32_t channel = 0; channel < channels; ++channel) {
    float sum = is_first ? start : sums[channel];
    for (int32_t pixel = 0; pixel < pixels; ++pixel) {
      const float x = in[pixel * channels + channel];
      if (!takes_maximum) sum += x;
      else if (x > sum) sum = x;
    }
    sums[channel] = sum;
  }
}
