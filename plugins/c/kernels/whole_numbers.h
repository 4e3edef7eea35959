/* Arithmetic on plain integers of up to 32 bits. The caller keeps the lower bits of a result. No divisor is 0. */
#pragma once

#include "base.h"

TP_INLINE int64_t tp_square(int64_t x) { return (uint32_t)x * (uint32_t)x; }
TP_INLINE int64_t tp_truncated_quotient(int32_t a, int32_t b) { return b == -1 ? -(int64_t)a : a / b; }

TP_INLINE int64_t tp_floor_quotient(int32_t a, int32_t b) {
  const int64_t quotient = tp_truncated_quotient(a, b);
  return quotient - (quotient * b != a && (a < 0) != (b < 0));
}
