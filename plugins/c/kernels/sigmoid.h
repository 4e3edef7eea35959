/* The logistic function and tanh in int16, from a `table` of 65536 * logistic(i / 24). Results are in steps of 2^-15.
 */
#pragma once

#include "fractions.h"

/* `x * multiplier / 2^shift`, in steps of 1 / (3 * 4096). Far past the end of the table, it may saturate. */
TP_INLINE int32_t tp_sigmoid_position(int32_t x, int32_t multiplier, int32_t shift) {
  if (multiplier <= INT16_MAX && shift <= 30) return (x * multiplier + ((1 << shift) >> 1)) >> shift;
  const int64_t position = ((int64_t)x * multiplier + (((int64_t)1 << shift) >> 1)) >> shift;
  return tp_clamp(tp_saturate_32(position), -(1 << 20), 1 << 20);
}

/* The table at `|position| / 2^bits`, with that many more bits. */
TP_INLINE int32_t tp_interpolate(const uint16_t* table, int32_t position, int32_t bits, int32_t beyond) {
  const int32_t distance = position < 0 ? -position : position, index = distance >> bits;
  if (index >= 255) return beyond;
  return (table[index] << bits) + (distance & ((1 << bits) - 1)) * (table[index + 1] - table[index]);
}

TP_INLINE int32_t tp_logistic_16(const uint16_t* table, int32_t position) {
  const int32_t value = tp_interpolate(table, position, 9, 0x7FFF << 10);
  return ((position >= 0 ? value : (1 << 25) - value - 1) + (1 << 9)) >> 10;
}

/* tanh(x) = 2 * logistic(2 * x) - 1 */
TP_INLINE int32_t tp_tanh_16(const uint16_t* table, int32_t position) {
  const int32_t value = tp_interpolate(table, position, 8, 0xFFFF << 8) - (1 << 23);
  return (int16_t)(((value ^ (position >> 31)) + (1 << 7)) >> 8);
}
