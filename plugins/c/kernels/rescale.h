/* Products with a real factor, `fraction * 2^(exponent - 31)`, rounded as by TFLite Micro's reference kernels. */
#pragma once

#include "base.h"

/* Rounds the product's upper half up, and then the shift away from zero. `fraction` is not negative. */
TP_INLINE int32_t tp_rescale(int32_t x, int32_t fraction, int32_t exponent) {
  const int32_t raised = (int32_t)((uint32_t)x << tp_max(exponent, 0));
  const int32_t high = (int32_t)(((int64_t)raised * fraction + (1 << 30)) >> 31);
  if (exponent >= 0) return high;
  return (((high + (high >> 31)) >> (-exponent - 1)) + 1) >> 1;
}

/* For 64-bit sums: keeps 16 bits of the fraction, and rounds once. */
TP_INLINE int32_t tp_rescale_wide(int64_t x, int32_t fraction, int32_t exponent) {
  const uint32_t reduced = (uint32_t)tp_min(((fraction >> 15) + 1) >> 1, 32767);
  const int64_t product = (int64_t)((uint64_t)x * reduced);
  return (int32_t)(((product >> tp_max(14 - exponent, 0)) + 1) >> 1);
}

/* `tp_rescale(x, fraction, -shift) + offset` for a shift of 1 or more, in three or four instructions. `doubled` is
 * `2 * fraction - 2^32`, so the upper half of its product lacks just `x`. With `drops_negatives`, a result under
 * `offset` may be one too high. */
TP_INLINE int32_t tp_shrink(int32_t x, int32_t doubled, int32_t shift, int32_t offset, int drops_negatives) {
  const int32_t lacking = drops_negatives ? x : tp_add(x, x >> 31);
#ifdef TP_DSP
  int32_t result;
  __asm("smmlar %0, %1, %2, %3" : "=r"(result) : "r"(x), "r"(doubled), "r"(lacking));
  /* The carry is the last bit that was shifted out. */
  __asm("asrs %0, %0, %1\n\tadc %0, %0, %2" : "+&r"(result) : "r"(shift), "rIK"(offset) : "cc");
  return result;
#else
  const int32_t high = tp_add(lacking, (int32_t)(((int64_t)x * doubled + ((int64_t)1 << 31)) >> 32));
  return (((high >> (shift - 1)) + 1) >> 1) + offset;
#endif
}

TP_INLINE int32_t tp_clamp(int32_t x, int32_t min, int32_t max) {
#ifdef TP_DSP
  if (min >= -128 && max <= 127 && (min == -128 || max == 127)) {
    __asm("ssat %0, #8, %1" : "=r"(x) : "r"(x));
    return min > -128 ? tp_max(x, min) : max < 127 ? tp_min(x, max) : x;
  }
  if (min >= -32768 && max == 32767) {
    __asm("ssat %0, #16, %1" : "=r"(x) : "r"(x));
    return min > -32768 ? tp_max(x, min) : x;
  }
#endif
  return tp_min(tp_max(x, min), max);
}
