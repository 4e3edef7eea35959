/* The fixed-point arithmetic that the runtimes build their functions from. */
#pragma once

#include "rescale.h"

/* `a * b / 2^31`, with halves rounded up. */
TP_INLINE int32_t tp_high(int32_t a, int32_t b) { return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31); }

TP_INLINE int32_t tp_saturate_32(int64_t x) {
  return x > INT32_MAX ? INT32_MAX : x < INT32_MIN ? INT32_MIN : (int32_t)x;
}

TP_INLINE int32_t tp_saturate_16(int32_t x) {
#ifdef TP_DSP
  __asm("ssat %0, #16, %1" : "=r"(x) : "r"(x));
  return x;
#else
  return tp_min(tp_max(x, INT16_MIN), INT16_MAX);
#endif
}

/* It saturates. */
TP_INLINE int32_t tp_shift_up(int32_t x, int32_t bits) { return tp_saturate_32(x * ((int64_t)1 << bits)); }

/* By one bit or more, with halves rounded away from zero. */
TP_INLINE int32_t tp_shift_down(int32_t x, int32_t bits) {
  return (int32_t)(((((int64_t)x - (x < 0)) >> tp_min(bits - 1, 32)) + 1) >> 1);
}

/* `x` is not 0. */
TP_INLINE int32_t tp_leading_zeros(uint32_t x) {
#ifdef __GNUC__
  return __builtin_clzl(x) - (int32_t)(8 * sizeof(long) - 32);
#else
  int32_t zeros = 0;
  for (; x >> 31 == 0; x <<= 1) ++zeros;
  return zeros;
#endif
}

/* 1 / (1 + x) for x from 0 to 1, both with 31 fractional bits: three steps of Newton's method. */
TP_INLINE int32_t tp_reciprocal(int32_t x) {
  const int32_t half = (int32_t)(((uint32_t)x + 0x80000000U) >> 1);
  int32_t guess = 1515870810 + tp_high(half, -1010580540); /* 48/17 - 32/17 half, with 29 fractional bits */
  for (int32_t step = 0; step < 3; ++step) guess += 4 * tp_high(guess, (1 << 29) - tp_high(half, guess));
  return guess >= 1 << 30 ? INT32_MAX : 2 * guess;
}

/* The same for a positive number, once it is shifted up by its leading `zeros` to be 1 + x. */
TP_INLINE int32_t tp_reciprocal_of(int32_t number, int32_t zeros) {
  return tp_reciprocal((int32_t)((uint32_t)number << zeros & INT32_MAX));
}

/* A function of an int16 as straight pieces between 513 knots. */
TP_INLINE int16_t tp_pieces(const int16_t* knots, int32_t x) {
  x = tp_saturate_16(x);
  knots += 256 + (x >> 7);
  return (int16_t)(knots[0] + (((int16_t)(knots[1] - knots[0]) * (x & 127) + 64) >> 7));
}

/* Of an array of int8 or uint8, which the type's `lowest` value tells apart. */
TP_INLINE int32_t tp_byte(const void* array, int32_t lowest, int32_t index) {
  return lowest < 0 ? ((const int8_t*)array)[index] : ((const uint8_t*)array)[index];
}
