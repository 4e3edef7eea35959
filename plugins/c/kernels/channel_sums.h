/* The sum of each channel over all pixels, gathered as the rows arrive. */
#pragma once

#include "base.h"

/* Adds `pixels` of 8 or 16 bits to `sums`, which has room for a multiple of four channels. It may read three more. */
TP_INLINE void tp_sum_channels(const void* in, int32_t bits, int32_t channels, int32_t pixels, int is_first,
                               int32_t* sums) {
  for (int32_t channel = 0; channel < channels; channel += 4) {
    const uint8_t* x = (const uint8_t*)in + channel * (bits / 8);
#ifdef TP_HELIUM
    int32x4_t lanes = is_first ? vdupq_n_s32(0) : vldrwq_s32(sums + channel);
    for (int32_t left = pixels; left > 0; --left, x += channels * (bits / 8)) {
      lanes = vaddq_s32(lanes, bits == 8 ? vldrbq_s32((const int8_t*)x) : vldrhq_s32((const int16_t*)(const void*)x));
    }
    vstrwq_s32(sums + channel, lanes);
#else
    int32_t lanes[4] = {0, 0, 0, 0};
    for (int32_t left = pixels; left > 0; --left, x += channels * (bits / 8)) {
      TP_UNROLL(4)
      for (int32_t i = 0; i < 4; ++i) lanes[i] = tp_add(lanes[i], tp_load(x, bits, i));
    }
    TP_UNROLL(4)
    for (int32_t i = 0; i < 4; ++i) sums[channel + i] = tp_add(lanes[i], is_first ? 0 : sums[channel + i]);
#endif
  }
}

TP_INLINE void tp_sum_float_channels(const float* in, int32_t channels, int32_t pixels, int is_first, float* sums) {
  for (int32_t channel = 0; channel < channels; ++channel) {
    float sum = is_first ? 0 : sums[channel];
    for (int32_t pixel = 0; pixel < pixels; ++pixel) sum += in[pixel * channels + channel];
    sums[channel] = sum;
  }
}
