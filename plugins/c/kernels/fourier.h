/* Fourier transforms of powers of two. A complex number is two floats, and `roots` holds exp(-2 pi i k / order) for k
 * up to half of `order`, which no size exceeds. */
#pragma once

#include "base.h"

/* In place, on `size` numbers that lie `step` floats apart. */
TP_INLINE void tp_fft(float* z, int32_t size, int32_t step, const float* roots, int32_t order) {
  for (int32_t i = 1, j = 0; i < size; ++i) {
    int32_t bit = size >> 1;
    for (; j & bit; bit >>= 1) j ^= bit;
    j |= bit; /* the bits of i, reversed */
    for (int32_t part = 0; part < 2 && i < j; ++part) {
      const float held = z[i * step + part];
      z[i * step + part] = z[j * step + part];
      z[j * step + part] = held;
    }
  }
  for (int32_t half = 1; half < size; half *= 2) {
    for (int32_t k = 0; k < half; ++k) {
      const float c = roots[k * (order / half)], s = roots[k * (order / half) + 1];
      for (int32_t i = k; i < size; i += 2 * half) {
        float *const u = z + i * step, *const v = u + half * step;
        const float re = c * v[0] - s * v[1], im = c * v[1] + s * v[0], u0 = u[0], u1 = u[1];
        u[0] = u0 + re, u[1] = u1 + im, v[0] = u0 - re, v[1] = u1 - im;
      }
    }
  }
}

/* From `size` real numbers to `size / 2 + 1` complex ones, in place. The even samples are transformed as the real parts
 * and the odd ones as the imaginary parts, and then taken apart. */
TP_INLINE void tp_rfft(float* z, int32_t size, const float* roots, int32_t order) {
  tp_fft(z, size / 2, 2, roots, order);
  for (int32_t k = 1; k <= size / 4; ++k) {
    float *const u = z + 2 * k, *const v = z + size - 2 * k;
    const float c = roots[2 * k * (order / size)], s = roots[2 * k * (order / size) + 1];
    const float even_re = (u[0] + v[0]) / 2, even_im = (u[1] - v[1]) / 2;
    const float odd_re = (u[1] + v[1]) / 2, odd_im = (v[0] - u[0]) / 2;
    const float re = c * odd_re - s * odd_im, im = c * odd_im + s * odd_re;
    u[0] = even_re + re, u[1] = even_im + im, v[0] = even_re - re, v[1] = im - even_im;
  }
  if (size > 1) z[size] = z[0] - z[1], z[size + 1] = 0, z[0] += z[1];
  z[1] = 0;
}

/* The input is cut, or padded with zeros, to `rows` and `columns`. */
TP_INLINE void tp_rfft2d(const float* in, int32_t height, int32_t width, float* out, int32_t rows, int32_t columns,
                         const float* roots, int32_t order) {
  const int32_t line = 2 * (columns / 2 + 1);
  for (int32_t y = 0; y < rows; ++y) {
    for (int32_t x = 0; x < columns; ++x) out[y * line + x] = y < height && x < width ? in[y * width + x] : 0;
    tp_rfft(out + y * line, columns, roots, order);
  }
  for (int32_t x = 0; x < line && rows > 1; x += 2) tp_fft(out + x, rows, line, roots, order);
}

/* `hypotf` is slow, and needed only where the squares leave the range of a float. */
TP_INLINE float tp_modulus(float re, float im) {
  const float squares = re * re + im * im;
  return squares > 1e-30F && squares < 1e30F ? sqrtf(squares) : hypotf(re, im);
}
