/* What every kernel stands on. Define TFLPIPE_PLAIN_C to have no assembly or intrinsics. */
#pragma once

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#if INT_MAX < 2147483647
#error "This model needs an int of 32 bits."
#endif

/* A kernel is TP_INLINE and takes its layer's sizes in a constant struct, so the compiler makes it for that layer. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define TP_INLINE static inline __attribute__((always_inline, unused))
#elif defined(__GNUC__)
#define TP_INLINE static inline __attribute__((unused))
#else
#define TP_INLINE static inline
#endif

#if defined(__GNUC__)
#define TP_ROUTINE static __attribute__((noinline, unused))
#define TP_ALIGNED __attribute__((aligned(8), unused))
#else
#define TP_ROUTINE static
#define TP_ALIGNED
#endif
#define TP_LAYER static inline

#if defined(__GNUC__) && (__GNUC__ >= 8 || defined(__clang__)) && defined(__OPTIMIZE__) && \
    !defined(__SANITIZE_ADDRESS__)
#define TP_PRAGMA(text) _Pragma(#text)
#define TP_UNROLL(times) TP_PRAGMA(GCC unroll times)
#else
#define TP_UNROLL(times)
#endif

/* Where these are not defined, plain C does the same on the same data. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && \
    !defined(__ARM_BIG_ENDIAN) && !defined(TFLPIPE_PLAIN_C)
#define TP_DSP
#if defined(__ARM_FEATURE_MVE)
#define TP_HELIUM
#include <arm_mve.h>
#if __ARM_FEATURE_MVE & 2
#define TP_HELIUM_FLOAT
#endif
#endif
#endif

/* Layers use the same bytes for different types, so the compiler must not move an access from one into the next. */
#if !defined(TFLPIPE_TRACE) && defined(__GNUC__)
#define TFLPIPE_TRACE(layer, output, offset, data, size) __asm volatile("" : : : "memory")
#elif !defined(TFLPIPE_TRACE)
#define TFLPIPE_TRACE(layer, output, offset, data, size) (void)0
#endif

#define TP_AT(type, offset) ((type*)(void*)((uint8_t*)arena + (offset)))

TP_INLINE int32_t tp_min(int32_t a, int32_t b) { return a < b ? a : b; }
TP_INLINE int32_t tp_max(int32_t a, int32_t b) { return a > b ? a : b; }

/* NaN stays NaN. */
TP_INLINE float tp_clamp_float(float x, float min, float max) {
  if (min > -INFINITY && x < min) return min;
  return max < INFINITY && x > max ? max : x;
}

/* In ISO mode GCC does not fuse the two by itself. */
TP_INLINE float tp_mac(float sum, float a, float b) {
#ifdef __FP_FAST_FMAF
  return fmaf(a, b, sum);
#else
  return sum + a * b;
#endif
}

/* Sums wrap around, as the runtimes' do. */
TP_INLINE int32_t tp_add(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }

/* Element `index` of an array of signed integers of 4, 8, 16 or 32 bits. The low half of a byte comes first. */
TP_INLINE int32_t tp_load(const void* array, int32_t bits, int32_t index) {
  if (bits == 32) return ((const int32_t*)array)[index];
  if (bits == 16) return ((const int16_t*)array)[index];
  if (bits == 8) return ((const int8_t*)array)[index];
  return (int8_t)(((const uint8_t*)array)[index >> 1] << (index & 1 ? 0 : 4)) >> 4;
}

TP_INLINE void tp_store(void* array, int32_t bits, int32_t index, int32_t value) {
  if (bits == 32) ((int32_t*)array)[index] = value;
  else if (bits == 16) ((int16_t*)array)[index] = (int16_t)value;
  else ((int8_t*)array)[index] = (int8_t)value;
}
