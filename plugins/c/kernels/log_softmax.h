/* The 8-bit logarithm of the softmax of one vector. `out` may be `in`. */
#pragma once

#include "softmax_integer.h"

/* From a number of at least 1 with 19 fractional bits to 26 of them, by the runtimes' rational approximation. */
TP_INLINE int32_t tp_logarithm(int32_t x) {
  /* With 31 fractional bits, and s for the fourth root of 2. */
  const int32_t root_half = 1518500250, center = 1805811301 /* 1 / s */, log_2 = 1488522236;
  const int32_t cubic = 117049297 /* 11 s / 240 */, slope_0 = 1057819769 /* 2 / s - s */;
  const int32_t slope_2 = 127690142 /* s / 20 */, linear = 638450708 /* s / 4 */;

  /* x = r * 2^(quarters / 4), with `quarters` odd and `r` near `center`. Of two candidates, one is in range. */
  const int32_t zeros_a = tp_leading_zeros((uint32_t)x),
                zeros_b = tp_leading_zeros((uint32_t)tp_high(x, root_half)) - 1;
  const int32_t r = tp_min(tp_shift_up(tp_high(tp_shift_up(x, zeros_a - 1), root_half), 1), tp_shift_up(x, zeros_b));
  const int32_t quarters = tp_max(49 - 4 * zeros_a, 47 - 4 * zeros_b);

  const int32_t p = (int32_t)(((int64_t)r + center + 1) >> 1), q = 2 * (r - center), square = tp_high(q, q);
  const int32_t numerator = tp_high(q, r) + tp_high(tp_high(q, square), cubic);
  const int32_t reciprocal = tp_reciprocal(tp_high(p, slope_0 + q + tp_high(slope_2, square)) + tp_high(linear, q));
  return 2 * (tp_high(quarters * (1 << 23), log_2) + tp_high(tp_shift_down(numerator, 6), reciprocal));
}

TP_INLINE void tp_log_softmax_8(const void* in, void* out, int32_t length, int32_t lowest, const int32_t* exponentials,
                                int32_t last, int32_t reach, int32_t fraction, int32_t exponent) {
  const tp_softmax_totals totals = tp_softmax_totals_of(in, length, lowest, exponentials, last);
  const int32_t log_sum = tp_logarithm(totals.sum);
  for (int32_t i = 0; i < length; ++i) {
    const int32_t under = totals.largest - tp_byte(in, lowest, i);
    const int32_t difference = tp_saturate_32((int64_t)tp_rescale(-under, fraction, exponent) - log_sum);
    /* From 26 fractional bits to the output's 4. */
    tp_store(out, 8, i, lowest + (under > reach ? 0 : tp_clamp(tp_shift_down(difference, 22) + 255, 0, 255)));
  }
}
