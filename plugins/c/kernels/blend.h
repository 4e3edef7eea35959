/* One line of a bilinear resize, which lies `down` of the way from the line `top` to `bottom`. For each of its pixels,
 * `columns` says where the two neighbours start, and `rights` how far it is from the first. */
#pragma once

#include "base.h"

#define TP_BILINEAR_PARAMETERS(type, weight)                                                                 \
  const type *top, const type *bottom, weight down, const int32_t *columns, const weight *rights, type *out, \
      int32_t width, int32_t channels

/* The weights are in 1024ths, and halves round away from zero. */
TP_INLINE void tp_bilinear_integer(const void* top, const void* bottom, int32_t down, const int32_t* columns,
                                   const int32_t* rights, void* out, int32_t width, int32_t channels, int32_t bits) {
  for (int32_t x = 0; x < width; ++x) {
    const int32_t a = columns[2 * x], b = columns[2 * x + 1], right = rights[x], up = 1024 - down, left = 1024 - right;
    for (int32_t c = 0; c < channels; ++c) {
      const int32_t first = tp_load(top, bits, a + c) * up + tp_load(bottom, bits, a + c) * down;
      const int32_t second = tp_load(top, bits, b + c) * up + tp_load(bottom, bits, b + c) * down;
      const int64_t wide = (int64_t)first * left + (int64_t)second * right;
      const int32_t sum = (int32_t)wide;
      tp_store(out, bits, x * channels + c,
               bits == 8 ? (sum + (sum >> 31) + (1 << 19)) >> 20 : (int32_t)((wide + (wide >> 63) + (1 << 19)) >> 20));
    }
  }
}

TP_ROUTINE void tp_bilinear_int8_t(TP_BILINEAR_PARAMETERS(int8_t, int32_t)) {
  tp_bilinear_integer(top, bottom, down, columns, rights, out, width, channels, 8);
}

TP_ROUTINE void tp_bilinear_int16_t(TP_BILINEAR_PARAMETERS(int16_t, int32_t)) {
  tp_bilinear_integer(top, bottom, down, columns, rights, out, width, channels, 16);
}

TP_INLINE void tp_bilinear_float(TP_BILINEAR_PARAMETERS(float, float)) {
  for (int32_t x = 0; x < width; ++x) {
    const int32_t a = columns[2 * x], b = columns[2 * x + 1];
    const float right = rights[x], up = 1 - down, left = 1 - right;
    for (int32_t c = 0; c < channels; ++c) {
      *out++ =
          top[a + c] * up * left + bottom[a + c] * down * left + top[b + c] * up * right + bottom[b + c] * down * right;
    }
  }
}
