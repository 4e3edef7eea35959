/* Quantised arithmetic on single elements, and for Helium on four at once. A step is a value less its zero point. */
#pragma once

#include "fractions.h"

/* What is known of a factor when the code is compiled. */
enum {
  TP_SCALES,  /* nothing */
  TP_SHRINKS, /* its exponent is negative */
  TP_HALVES   /* it is 1/2, and applies to even numbers */
};

typedef struct {
  int32_t form, fraction, exponent;
} tp_scale;

typedef struct {
  int32_t headroom; /* the bits that an operand's steps are shifted up by, before its factor */
  int32_t a_zero, b_zero;
  tp_scale a, b, result;
  int32_t sign_below; /* of a leaky ReLU's slope */
  int32_t zero_point, min, max;
  int32_t drops_negatives; /* `min` is not under the zero point */
} tp_arithmetic;

TP_INLINE int32_t tp_scaled(int32_t x, tp_scale by, int32_t offset, int drops_negatives) {
  if (by.form == TP_SCALES) return tp_add(tp_rescale(x, by.fraction, by.exponent), offset);
  return tp_shrink(x, (int32_t)(2 * (uint32_t)by.fraction), -by.exponent, offset, drops_negatives);
}

/* An operand at the common scale, plus `offset`. */
TP_INLINE int32_t tp_term(const tp_arithmetic* k, int32_t x, int32_t zero, tp_scale by, int32_t offset) {
  const int32_t bits = k->headroom - (by.form == TP_HALVES);
  int32_t start = (int32_t)((uint32_t)-zero << bits);
#ifdef TP_DSP
  __asm("" : "+r"(start)); /* Else the compiler subtracts first, and the shift costs an instruction. */
#endif
  const int32_t raised = tp_add(start, (int32_t)((uint32_t)x << bits));
  return by.form == TP_HALVES ? raised + offset : tp_scaled(raised, by, offset, 0);
}

TP_INLINE int32_t tp_limited(const tp_arithmetic* k, int32_t x) {
  return k->min == INT16_MIN && k->max == INT16_MAX ? tp_saturate_16(x) : tp_clamp(x, k->min, k->max);
}

TP_INLINE int32_t tp_stored(const tp_arithmetic* k, int32_t x, tp_scale by) {
  return tp_limited(k, tp_scaled(x, by, k->zero_point, k->drops_negatives));
}

TP_INLINE int32_t tp_sum(const tp_arithmetic* k, int32_t a, int32_t b) {
  /* The rounding of the second term adds the first for free. */
  if (k->a.form == TP_HALVES)
    return tp_stored(k, tp_term(k, b, k->b_zero, k->b, tp_term(k, a, k->a_zero, k->a, 0)), k->result);
  return tp_stored(k, tp_term(k, a, k->a_zero, k->a, tp_term(k, b, k->b_zero, k->b, 0)), k->result);
}

TP_INLINE int32_t tp_apart(const tp_arithmetic* k, int32_t a, int32_t b) {
  return tp_term(k, a, k->a_zero, k->a, 0) - tp_term(k, b, k->b_zero, k->b, 0);
}

TP_INLINE int32_t tp_times(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }

TP_INLINE int32_t tp_difference(const tp_arithmetic* k, int32_t a, int32_t b) {
  return tp_stored(k, tp_apart(k, a, b), k->result);
}

TP_INLINE int32_t tp_squared_difference(const tp_arithmetic* k, int32_t a, int32_t b) {
  const int32_t apart = tp_apart(k, a, b);
  return tp_stored(k, tp_times(apart, apart), k->result);
}

TP_INLINE int32_t tp_product(const tp_arithmetic* k, int32_t a, int32_t b) {
  return tp_stored(k, tp_times(a - k->a_zero, b - k->b_zero), k->result);
}

TP_INLINE int32_t tp_prelu(const tp_arithmetic* k, int32_t a, int32_t b) {
  return a >= k->a_zero ? tp_stored(k, a - k->a_zero, k->a) : tp_product(k, a, b);
}

/* Multiplies by the reciprocal, with both factors shifted up as far as they go. `b` is not its zero point. */
TP_INLINE int32_t tp_quotient(const tp_arithmetic* k, int32_t a, int32_t b) {
  const int32_t sign = b < k->b_zero ? -1 : 1, dividend = sign * (a - k->a_zero), divisor = sign * (b - k->b_zero);
  const int32_t zeros = tp_leading_zeros((uint32_t)divisor);
  const int32_t headroom = tp_leading_zeros(2 * (uint32_t)(dividend ^ (dividend >> 31)) + 1);
  const int32_t x = tp_high((int32_t)((uint32_t)dividend << headroom), tp_reciprocal_of(divisor, zeros));
  const int32_t exponent = k->result.exponent - (31 - zeros) - headroom;
  const int32_t high = tp_rescale(x, k->result.fraction, tp_max(exponent, 0));
  return tp_limited(k, tp_add(exponent < 0 ? tp_shift_down(high, -exponent) : high, k->zero_point));
}

TP_INLINE int32_t tp_requantized(const tp_arithmetic* k, int32_t a) {
  return tp_stored(k, (int32_t)((uint32_t)a - (uint32_t)k->a_zero), k->result);
}

TP_INLINE int32_t tp_magnitude(const tp_arithmetic* k, int32_t a) {
  return tp_stored(k, tp_max(a - k->a_zero, k->a_zero - a), k->result);
}

TP_INLINE int32_t tp_leaky(const tp_arithmetic* k, int32_t a) {
  if (a >= k->a_zero) return tp_stored(k, a - k->a_zero, k->a);
  return tp_limited(k, tp_add(tp_times(k->sign_below, tp_scaled(a - k->a_zero, k->result, 0, 0)), k->zero_point));
}

#ifdef TP_HELIUM
TP_INLINE int32x4_t tp_get_int8_t(const int8_t* from) { return vldrbq_s32(from); }
TP_INLINE int32x4_t tp_get_uint8_t(const uint8_t* from) { return vreinterpretq_s32_u32(vldrbq_u32(from)); }
TP_INLINE int32x4_t tp_get_int16_t(const int16_t* from) { return vldrhq_s32(from); }
TP_INLINE int32x4_t tp_get_int32_t(const int32_t* from) { return vldrwq_s32(from); }
TP_INLINE void tp_put_int8_t(int8_t* to, int32x4_t lanes) { vstrbq_s32(to, lanes); }
TP_INLINE void tp_put_uint8_t(uint8_t* to, int32x4_t lanes) { vstrbq_s32((int8_t*)to, lanes); }
TP_INLINE void tp_put_int16_t(int16_t* to, int32x4_t lanes) { vstrhq_s32(to, lanes); }
TP_INLINE void tp_put_int32_t(int32_t* to, int32x4_t lanes) { vstrwq_s32(to, lanes); }

/* VRSHL rounds halves up, so a negative value first loses one. */
TP_INLINE int32x4_t tp_scaled_lanes(int32x4_t x, tp_scale by, int drops_negatives) {
  if (by.form == TP_SCALES) x = vshlq_r_s32(x, tp_max(by.exponent, 0));
  x = vqrdmulhq_n_s32(x, by.fraction);
  if (!drops_negatives) x = vmlaq_n_s32(x, vshrq_n_s32(x, 31), by.form == TP_SHRINKS || by.exponent < 0);
  return vrshlq_n_s32(x, by.form == TP_SHRINKS ? by.exponent : tp_min(by.exponent, 0));
}

TP_INLINE int32x4_t tp_term_lanes(const tp_arithmetic* k, int32x4_t x, int32_t zero, tp_scale by) {
  const int32_t unit = 1 << (k->headroom - (by.form == TP_HALVES));
  x = vmlasq_n_s32(x, vdupq_n_s32(unit), -zero * unit);
  return by.form == TP_HALVES ? x : tp_scaled_lanes(x, by, 0);
}

TP_INLINE int32x4_t tp_limited_lanes(const tp_arithmetic* k, int32x4_t steps) {
  return vminq_s32(vmaxq_s32(vaddq_n_s32(steps, k->zero_point), vdupq_n_s32(k->min)), vdupq_n_s32(k->max));
}

TP_INLINE int32x4_t tp_stored_lanes(const tp_arithmetic* k, int32x4_t x) {
  return tp_limited_lanes(k, tp_scaled_lanes(x, k->result, k->drops_negatives));
}

TP_INLINE int32x4_t tp_sum_lanes(const tp_arithmetic* k, int32x4_t a, int32x4_t b) {
  return tp_stored_lanes(k, vaddq_s32(tp_term_lanes(k, a, k->a_zero, k->a), tp_term_lanes(k, b, k->b_zero, k->b)));
}

TP_INLINE int32x4_t tp_apart_lanes(const tp_arithmetic* k, int32x4_t a, int32x4_t b) {
  return vsubq_s32(tp_term_lanes(k, a, k->a_zero, k->a), tp_term_lanes(k, b, k->b_zero, k->b));
}

TP_INLINE int32x4_t tp_difference_lanes(const tp_arithmetic* k, int32x4_t a, int32x4_t b) {
  return tp_stored_lanes(k, tp_apart_lanes(k, a, b));
}

TP_INLINE int32x4_t tp_squared_difference_lanes(const tp_arithmetic* k, int32x4_t a, int32x4_t b) {
  const int32x4_t apart = tp_apart_lanes(k, a, b);
  return tp_stored_lanes(k, vmulq_s32(apart, apart));
}

TP_INLINE int32x4_t tp_product_lanes(const tp_arithmetic* k, int32x4_t a, int32x4_t b) {
  return tp_stored_lanes(k, vmulq_s32(vsubq_n_s32(a, k->a_zero), vsubq_n_s32(b, k->b_zero)));
}

/* The steps `x` through the factor `a` where they are positive, plus `below`, which is 0 there. */
TP_INLINE int32x4_t tp_two_slopes_lanes(const tp_arithmetic* k, int32x4_t x, int32x4_t below) {
  return tp_limited_lanes(k, vaddq_s32(tp_scaled_lanes(vmaxq_s32(x, vdupq_n_s32(0)), k->a, 1), below));
}

TP_INLINE int32x4_t tp_prelu_lanes(const tp_arithmetic* k, int32x4_t a, int32x4_t b) {
  const int32x4_t x = vsubq_n_s32(a, k->a_zero);
  const int32x4_t product = vmulq_s32(vminq_s32(x, vdupq_n_s32(0)), vsubq_n_s32(b, k->b_zero));
  return tp_two_slopes_lanes(k, x, tp_scaled_lanes(product, k->result, 0));
}

TP_INLINE int32x4_t tp_leaky_lanes(const tp_arithmetic* k, int32x4_t a) {
  const int32x4_t x = vsubq_n_s32(a, k->a_zero), below = tp_scaled_lanes(vminq_s32(x, vdupq_n_s32(0)), k->result, 0);
  return tp_two_slopes_lanes(k, x, k->sign_below < 0 ? vnegq_s32(below) : below);
}

TP_INLINE int32x4_t tp_requantized_lanes(const tp_arithmetic* k, int32x4_t a) {
  return tp_stored_lanes(k, vsubq_n_s32(a, k->a_zero));
}

TP_INLINE int32x4_t tp_magnitude_lanes(const tp_arithmetic* k, int32x4_t a) {
  return tp_stored_lanes(k, vabsq_s32(vsubq_n_s32(a, k->a_zero)));
}
#endif
