/* Brings an 8-bit vector to length 1, in steps of 1/128. `out` may be `in`. */
#pragma once

#include "fractions.h"

/* 1 / sqrt(x) as a fraction and an exponent that is not positive; just under 1 for an `x` under 2. */
TP_INLINE int32_t tp_inverse_root(int32_t x, int32_t* exponent) {
  *exponent = 0;
  if (x <= 1) return INT32_MAX;
  /* Powers of four bring x between 2^27 and 2^29, where five steps of Newton's method from 1 are enough. */
  int32_t power = -11;
  for (; x >= 1 << 29; x /= 4) --power;
  for (; x < 1 << 27; x *= 4) ++power;
  const int32_t half = ((x >> 1) + 1) >> 1;
  int32_t root = 1 << 28;
  for (int32_t step = 0; step < 5; ++step) {
    const int32_t cube = tp_shift_up(tp_high(tp_high(root, root), root), 6);
    root = tp_shift_up(tp_high(3 << 27, root) - tp_high(half, cube), 3);
  }
  *exponent = tp_min(power, 0);
  return (int32_t)((uint32_t)tp_high(root, 1518500250) << tp_max(power, 0));
}

TP_INLINE void tp_l2_normalize_8(const void* in, void* out, int32_t length, int32_t lowest, int32_t zero_point) {
  int64_t squares = 0;
  for (int32_t i = 0; i < length; ++i) {
    const int32_t x = tp_byte(in, lowest, i) - zero_point;
    squares += x * x;
  }
  int32_t exponent;
  const int32_t fraction = tp_inverse_root(tp_saturate_32(squares), &exponent);
  for (int32_t i = 0; i < length; ++i) {
    const int32_t x = tp_byte(in, lowest, i) - zero_point;
    /* The two types put the factor of 128 on different sides of the first rounding. */
    const int32_t steps = lowest < 0 ? tp_rescale(x, fraction, exponent + 7) : tp_rescale(128 * x, fraction, exponent);
    tp_store(out, 8, i, tp_clamp(steps, -128, 127) + 128 + lowest);
  }
}
