/* The quantised softmax of one vector. `out` may be `in`. */
#pragma once

#include "fractions.h"

/* In 8 bits, `exponentials` has an entry for each number of steps under the largest input, up to `last`. */
typedef struct {
  int32_t largest;
  int32_t sum; /* of the exponentials, with 19 fractional bits */
} tp_softmax_totals;

TP_INLINE tp_softmax_totals tp_softmax_totals_of(const void* in, int32_t length, int32_t lowest,
                                                 const int32_t* exponentials, int32_t last) {
  tp_softmax_totals totals = {lowest, 0};
  for (int32_t i = 0; i < length; ++i) totals.largest = tp_max(totals.largest, tp_byte(in, lowest, i));
  uint32_t sum = 0;
  for (int32_t i = 0; i < length; ++i) {
    sum += ((uint32_t)exponentials[tp_min(totals.largest - tp_byte(in, lowest, i), last)] + (1 << 11)) >> 12;
    if (length >= 4096 && sum > INT32_MAX) sum = INT32_MAX;
  }
  totals.sum = (int32_t)sum;
  return totals;
}

TP_INLINE void tp_softmax_8(const void* in, void* out, int32_t length, int32_t lowest, int32_t output_bits,
                            int32_t output_lowest, const int32_t* exponentials, int32_t last) {
  const tp_softmax_totals totals = tp_softmax_totals_of(in, length, lowest, exponentials, last);
  const int32_t zeros = tp_leading_zeros((uint32_t)totals.sum), reciprocal = tp_reciprocal_of(totals.sum, zeros);
  const int32_t shift = tp_min(42 - zeros - output_bits, 31);
  for (int32_t i = 0; i < length; ++i) {
    const int32_t share = tp_high(reciprocal, exponentials[tp_min(totals.largest - tp_byte(in, lowest, i), last)]);
    tp_store(out, output_bits, i, tp_min(((share >> shift) + 1) >> 1, (1 << output_bits) - 1) + output_lowest);
  }
}

TP_INLINE void tp_softmax_16(const int16_t* in, int16_t* out, int32_t length, const int16_t* exponential,
                             const int16_t* reciprocal, int32_t fraction, int32_t exponent) {
  int32_t largest = INT16_MIN;
  for (int32_t i = 0; i < length; ++i) largest = tp_max(largest, in[i]);
  int64_t sum = 0;
  for (int32_t i = 0; i < length; ++i) {
    out[i] = tp_pieces(exponential, tp_min(tp_rescale(in[i] - largest, fraction, exponent), 0) + INT16_MAX);
    sum += out[i];
  }
  const int32_t zeros = tp_leading_zeros((uint32_t)tp_saturate_32(sum));
  const int32_t factor = tp_pieces(reciprocal, tp_saturate_32((((sum << (zeros - 1)) + (1 << 13)) >> 14) - (3 << 15)));
  for (int32_t i = 0; i < length; ++i) out[i] = (int16_t)tp_saturate_16((((out[i] * factor) >> (30 - zeros)) + 1) >> 1);
}
