/* What the C library lacks of the functions on float32. */
#pragma once

#include "rescale.h"

TP_INLINE float tp_logistic(float x) { return 1 / (1 + expf(-x)); }
TP_INLINE float tp_hard_swish(float x) { return x * tp_clamp_float(x + 3, 0, 6) / 6; }
TP_INLINE float tp_gelu(float x) { return 0.5F * x * erfcf(x * -0.70710678F); }
TP_INLINE float tp_gelu_by_tanh(float x) { return 0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x))); }

TP_INLINE float tp_floor_mod(float a, float b) {
  const float rest = fmodf(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* As `roundf`. NaN and values far out of any 16-bit range saturate. */
TP_INLINE int32_t tp_nearest_step(float x) {
  const float limit = 1 << 20;
  const float bounded = x > -limit ? (x < limit ? x : limit) : -limit;
  /* Twice a number, cut off, is odd from the half on. */
  return (int32_t)(2 * bounded) - (int32_t)bounded;
}

/* Towards zero, and saturating. NaN gives `max`. */
#define TP_TRUNCATED(type, x, min, max) \
  ((x) <= (float)(min) ? (type)(min) : (x) < (float)(max) ? (type)(x) : (type)(max))
