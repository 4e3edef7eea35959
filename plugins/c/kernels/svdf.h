/* One step of an SVDF, after its product with the feature weights. Each filter remembers its last few features, and a
 * unit sums a few filters, weighted over time. */
#pragma once

#include "dot.h"
#include "move.h"
#include "rescale.h"

typedef struct {
  int32_t filters, memory, units;
  float min, max;
  int32_t bits; /* of the features, the state and the time weights */
  int32_t state_zero_point, zero_point, output_fraction, output_exponent;
} tp_svdf;

/* The bias also makes up for the state's zero point. */
TP_INLINE void tp_svdf_integer(const tp_svdf* l, const void* features, const void* time, const void* bias, void* state,
                               void* out) {
  const int32_t size = l->bits / 8, taps = l->filters * l->memory / l->units;
  tp_move(state, (uint8_t*)state + size, (l->filters * l->memory - 1) * size);
  for (int32_t filter = 0; filter < l->filters; ++filter)
    tp_store(state, l->bits, (filter + 1) * l->memory - 1, tp_load(features, l->bits, filter) + l->state_zero_point);
  for (int32_t unit = 0; unit < l->units; ++unit) {
    const int32_t start = unit * taps * size;
    const int32_t sum =
        tp_add(tp_dot((const uint8_t*)time + start, (uint8_t*)state + start, l->bits, taps), tp_load(bias, 32, unit));
    const int32_t steps = tp_rescale(sum, l->output_fraction, l->output_exponent);
    tp_store(out, 8, unit, tp_clamp(tp_add(steps, l->zero_point), -128, 127));
  }
}

TP_INLINE void tp_svdf_float(const tp_svdf* l, const void* features, const void* time, const void* bias, void* state,
                             void* out) {
  const int32_t taps = l->filters * l->memory / l->units;
  float* const past = (float*)state;
  tp_move(past, past + 1, (l->filters * l->memory - 1) * 4);
  for (int32_t filter = 0; filter < l->filters; ++filter)
    past[(filter + 1) * l->memory - 1] = ((const float*)features)[filter];
  for (int32_t unit = 0; unit < l->units; ++unit) {
    const float sum = tp_dot_float((const float*)time + unit * taps, past + unit * taps, taps);
    ((float*)out)[unit] = tp_clamp_float(sum + ((const float*)bias)[unit], l->min, l->max);
  }
}
