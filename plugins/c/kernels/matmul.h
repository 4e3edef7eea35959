/* The product of two matrices that are computed as the model runs. */
#pragma once

#include "arithmetic.h"
#include "dot.h"

/* `a` has a vector of `depth` terms for each row of the result and `b` for each column, unless it is transposed. */
typedef struct {
  int32_t rows, columns, depth;
  int32_t a_is_transposed, b_is_transposed;
  float min_float, max_float;
  int32_t a_bits, b_bits, bias_bits, output_bits; /* 0 for no bias */
  int32_t is_wide;                                /* whether the sums have 64 bits */
  int32_t a_zero, b_zero;                         /* 0 in 16 bits */
  int32_t fraction, exponent, zero_point, min, max;
} tp_matrices;

/* Vector `index` of `count`, less `zero`, in the type of `a`: where it lies, or else gathered into `memory`. */
TP_INLINE const void* tp_vector(const tp_matrices* m, const void* matrix, int32_t bits, int32_t is_transposed,
                                int32_t count, int32_t index, int32_t zero, void* memory) {
  if (!is_transposed && bits == m->a_bits) return (const uint8_t*)matrix + index * m->depth * (bits / 8);
  for (int32_t k = 0; k < m->depth; ++k)
    tp_store(memory, m->a_bits, k,
             tp_load(matrix, bits, is_transposed ? k * count + index : index * m->depth + k) - zero);
  return memory;
}

TP_INLINE uint32_t tp_total(const void* vector, int32_t length) {
  const int8_t* const bytes = (const int8_t*)vector;
  int32_t total = 0, k = 0;
#ifdef TP_HELIUM
  for (; k + 16 <= length; k += 16) total = vaddvaq_s8(total, vldrbq_s8(bytes + k));
  k = length & ~15;
#endif
  for (; k < length; ++k) total += bytes[k];
  return (uint32_t)total;
}

/* `scratch` holds a word for each row, a vector, and for a transposed `a` one more for each row. */
TP_INLINE void tp_matmul_integer(const tp_matrices* m, const void* a, const void* b, const void* bias, void* out,
                                 uint8_t* scratch) {
  const int32_t bytes = m->depth * (m->a_bits / 8);
  /* In 8 bits, the zero points are made up for after the sum. */
  const uint32_t a_zero = (uint32_t)m->a_zero, b_zero = m->a_bits == 8 ? (uint32_t)m->b_zero : 0;
  const tp_scale by = {m->fraction >= 1 << 30 && m->exponent < 0 ? TP_SHRINKS : TP_SCALES, m->fraction, m->exponent};
  uint32_t* const of_row = (uint32_t*)(void*)scratch;
  uint8_t *const gathered = scratch + 4 * m->rows, *const upright = gathered + bytes;
  for (int32_t row = 0; row < m->rows; ++row) {
    const void* const x =
        tp_vector(m, a, m->a_bits, m->a_is_transposed, m->rows, row, 0, m->a_is_transposed ? upright + row * bytes : 0);
    if (b_zero != 0) of_row[row] = b_zero * (a_zero * (uint32_t)m->depth - tp_total(x, m->depth));
  }
  for (int32_t column = 0; column < m->columns; ++column) {
    const void* const y =
        tp_vector(m, b, m->b_bits, m->b_is_transposed, m->columns, column, m->a_bits == 8 ? 0 : m->b_zero, gathered);
    int64_t start = m->bias_bits == 64 ? ((const int64_t*)bias)[column]
                    : m->bias_bits     ? tp_load(bias, m->bias_bits, column)
                                       : 0;
    if (a_zero != 0) start -= a_zero * tp_total(y, m->depth);
    const uint8_t* x = m->a_is_transposed ? upright : (const uint8_t*)a;
    for (int32_t row = 0; row < m->rows; ++row, x += bytes) {
      int32_t value;
      if (m->is_wide) {
        const int64_t sum = start + tp_dot_wide((const int16_t*)(const void*)x, (const int16_t*)y, m->depth);
        value = tp_add(tp_rescale_wide(sum, m->fraction, m->exponent), m->zero_point);
      } else {
        const int32_t offset = (int32_t)((uint32_t)start + (b_zero != 0 ? of_row[row] : 0));
        value = tp_scaled(tp_add(tp_dot(x, y, m->a_bits, m->depth), offset), by, m->zero_point, 0);
      }
      tp_store(out, m->output_bits, row * m->columns + column, tp_clamp(value, m->min, m->max));
    }
  }
}

/* So many sums, up to four, of the vector `x` with the columns from `y` on. Each term that is loaded serves them all.
 */
TP_INLINE void tp_column_sums(const tp_matrices* m, const float* x, const float* y, int32_t count, float* sums) {
  const int32_t x_step = m->a_is_transposed ? m->rows : 1, y_step = m->b_is_transposed ? m->columns : 1;
  const int32_t apart = m->b_is_transposed ? 1 : m->depth;
#ifdef TP_HELIUM_FLOAT
  if (count == 4) {
    const uint32x4_t columns = vmulq_n_u32(vidupq_n_u32(0, 1), (uint32_t)apart);
    float32x4_t lanes = vdupq_n_f32(0);
    TP_UNROLL(4)
    for (int32_t k = 0; k < m->depth; ++k, y += y_step)
      lanes =
          vfmaq_n_f32(lanes, apart == 1 ? vldrwq_f32(y) : vldrwq_gather_shifted_offset_f32(y, columns), x[k * x_step]);
    vstrwq_f32(sums, lanes);
    return;
  }
#endif
  TP_UNROLL(4)
  for (int32_t i = 0; i < count; ++i) sums[i] = 0;
  TP_UNROLL(2)
  for (int32_t k = 0; k < m->depth; ++k) {
    TP_UNROLL(4)
    for (int32_t i = 0; i < count; ++i) sums[i] = tp_mac(sums[i], x[k * x_step], y[k * y_step + i * apart]);
  }
}

TP_INLINE void tp_float_columns(const tp_matrices* m, const float* x, const float* b, const float* bias, int32_t column,
                                int32_t count, float* line) {
  float sums[4];
  tp_column_sums(m, x, b + column * (m->b_is_transposed ? 1 : m->depth), count, sums);
  TP_UNROLL(4)
  for (int32_t i = 0; i < count; ++i)
    line[column + i] = tp_clamp_float(bias ? sums[i] + bias[column + i] : sums[i], m->min_float, m->max_float);
}

TP_INLINE void tp_matmul_float(const tp_matrices* m, const void* a, const void* b, const void* bias, void* out,
                               uint8_t* scratch) {
  const int32_t rest = m->columns % 4;
  (void)scratch;
  for (int32_t row = 0; row < m->rows; ++row) {
    const float* const x = (const float*)a + row * (m->a_is_transposed ? 1 : m->depth);
    float* const line = (float*)out + row * m->columns;
    for (int32_t column = 0; column < m->columns - rest; column += 4)
      tp_float_columns(m, x, (const float*)b, (const float*)bias, column, 4, line);
    if (rest > 0) tp_float_columns(m, x, (const float*)b, (const float*)bias, m->columns - rest, rest, line);
  }
}
