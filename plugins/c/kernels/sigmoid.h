/* The logistic function and tanh in int16, from a `table` of 65536 * logistic(i / 24). Results are in steps of 2^-15.
 */
#pragma once

#include "arithmetic.h"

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
  return ((value ^ (position >> 31)) + (1 << 7)) >> 8;
}

#ifdef TP_HELIUM
/* For a multiplier of 15 bits, and a shift of 30 or less. */
TP_INLINE int32x4_t tp_sigmoid_position_lanes(int32x4_t x, int32_t multiplier, int32_t shift) {
  x = vmulq_n_s32(x, multiplier);
  return shift == 0 ? x : vrshlq_n_s32(x, -shift);
}

TP_INLINE int32x4_t tp_interpolate_lanes(const uint16_t* table, int32x4_t position, int32_t bits, int32_t beyond) {
  const uint32x4_t distance = vreinterpretq_u32_s32(vabsq_s32(position));
  const uint32x4_t index = vshlq_r_u32(distance, -bits), inside = vminq_u32(index, vdupq_n_u32(254));
  const uint32x4_t low = vldrhq_gather_shifted_offset_u32(table, inside);
  const uint32x4_t rise = vsubq_u32(vldrhq_gather_shifted_offset_u32(table + 1, inside), low);
  const uint32x4_t value = vmlaq_n_u32(vmulq_u32(vmlaq_n_u32(distance, index, -(1U << bits)), rise), low, 1U << bits);
  return vdupq_m_n_s32(vreinterpretq_s32_u32(value), beyond, vcmpneq_u32(index, inside));
}

/* Where the position is negative, both first take the complement. */
TP_INLINE int32x4_t tp_logistic_16_lanes(const uint16_t* table, int32x4_t position) {
  const int32x4_t value = vsubq_n_s32(tp_interpolate_lanes(table, position, 9, 0x7FFF << 10), 1 << 24);
  return vaddq_n_s32(vrshrq_n_s32(veorq_s32(value, vshrq_n_s32(position, 31)), 10), 1 << 14);
}

TP_INLINE int32x4_t tp_tanh_16_lanes(const uint16_t* table, int32x4_t position) {
  const int32x4_t value = vsubq_n_s32(tp_interpolate_lanes(table, position, 8, 0xFFFF << 8), 1 << 23);
  return vrshrq_n_s32(veorq_s32(value, vshrq_n_s32(position, 31)), 8);
}
#endif
