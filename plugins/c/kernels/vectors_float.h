/* Functions of one float32 vector. `out` may be `in`. */
#pragma once

#include "base.h"

TP_INLINE float tp_largest(const float* in, int32_t length) {
  float largest = in[0];
  for (int32_t i = 1; i < length; ++i) largest = in[i] > largest ? in[i] : largest;
  return largest;
}

TP_INLINE void tp_softmax_float(const float* in, float* out, int32_t length, float beta) {
  const float largest = tp_largest(in, length);
  float sum = 0;
  for (int32_t i = 0; i < length; ++i) sum += out[i] = expf((in[i] - largest) * beta);
  for (int32_t i = 0; i < length; ++i) out[i] /= sum;
}

TP_INLINE void tp_log_softmax_float(const float* in, float* out, int32_t length) {
  const float largest = tp_largest(in, length);
  float sum = 0;
  for (int32_t i = 0; i < length; ++i) sum += expf(in[i] - largest);
  const float log_sum = logf(sum);
  for (int32_t i = 0; i < length; ++i) out[i] = in[i] - largest - log_sum;
}

TP_INLINE void tp_l2_normalize_float(const float* in, float* out, int32_t length) {
  float squares = 0;
  for (int32_t i = 0; i < length; ++i) squares += in[i] * in[i];
  const float norm = tp_clamp_float(sqrtf(squares), 1e-6F, INFINITY);
  for (int32_t i = 0; i < length; ++i) out[i] = in[i] / norm;
}
