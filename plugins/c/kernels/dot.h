/* Sums of products of two vectors. They read nothing past the ends.
 *
 * The loop for the last terms is told where to start, since GCC warns of an overflow in it where none are left. */
#pragma once

#include "dsp.h"

/* Of 8 or 16 bits. It wraps around. */
TP_INLINE int32_t tp_dot(const void* a, const void* b, int32_t bits, int32_t length) {
  int32_t sum = 0, done = 0;
#ifdef TP_DSP
  const int8_t *const x = (const int8_t*)a, *const y = (const int8_t*)b;
  const int32_t bytes = length * (bits / 8);
#ifdef TP_HELIUM
  TP_UNROLL(4)
  for (; done < bytes; done += 16) {
    const int is_whole = done + 16 <= bytes || bytes % 16 == 0;
    const int8x16_t u = is_whole ? vldrbq_s8(x + done) : vldrbq_z_s8(x + done, vctp8q(bytes % 16));
    const int8x16_t v = is_whole ? vldrbq_s8(y + done) : vldrbq_z_s8(y + done, vctp8q(bytes % 16));
    sum = bits == 8 ? vmladavaq_s8(sum, u, v) : vmladavaq_s16(sum, vreinterpretq_s16_s8(u), vreinterpretq_s16_s8(v));
  }
  done = bytes;
#else
  TP_UNROLL(4)
  for (; done + 4 <= bytes; done += 4) {
    const uint32_t u = tp_word(x + done), v = tp_word(y + done);
    if (bits == 16) sum = tp_dual_mac(sum, u, v);
    else sum = tp_dual_mac(tp_dual_mac(sum, tp_even_bytes(u), tp_even_bytes(v)), tp_odd_bytes(u), tp_odd_bytes(v));
  }
  done = bytes & ~3;
#endif
#endif
  for (int32_t i = done / (bits / 8); i < length; ++i) sum = tp_add(sum, tp_load(a, bits, i) * tp_load(b, bits, i));
  return sum;
}

TP_INLINE int64_t tp_dot_wide(const int16_t* a, const int16_t* b, int32_t length) {
  int64_t sum = 0;
  int32_t i = 0;
#ifdef TP_HELIUM
  for (; i + 8 <= length; i += 8) sum = vmlaldavaq_s16(sum, vldrhq_s16(a + i), vldrhq_s16(b + i));
  i = length & ~7;
#endif
  TP_UNROLL(4)
  for (; i < length; ++i) sum += (int64_t)a[i] * b[i];
  return sum;
}

TP_INLINE float tp_dot_float(const float* a, const float* b, int32_t length) {
  float sum = 0;
  TP_UNROLL(4)
  for (int32_t i = 0; i < length; ++i) sum += a[i] * b[i];
  return sum;
}
