#pragma once

// The integer arithmetic of quantised kernels, bit for bit as in TFLite Micro's default build.

#include <algorithm>
#include <cstdint>
#include <limits>

namespace tflpipe {

/// The nearest value of an integer type.
template <class T>
T saturated(std::int64_t x) {
  return static_cast<T>(std::clamp<std::int64_t>(x, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

/// `a * b / 2^31`, with halves rounded up.
inline std::int32_t doubling_high_product(std::int32_t a, std::int32_t b) {
  const std::int64_t high = ((std::int64_t{a} * b) + (1 << 30)) >> 31;
  return static_cast<std::int32_t>(std::min<std::int64_t>(high, std::numeric_limits<std::int32_t>::max()));
}

/// `x / 2^exponent`, with halves rounded away from zero. `exponent` is from 0 to 62.
inline std::int32_t rounding_shift_right(std::int32_t x, int exponent) {
  const std::int64_t half = (std::int64_t{1} << exponent) >> 1;
  return static_cast<std::int32_t>((x + half - (x < 0 && exponent > 0 ? 1 : 0)) >> exponent);
}

/// A real factor as `fraction * 2^(exponent - 31)`.
struct Multiplier {
  std::int32_t fraction = 0;
  int exponent = 0;

  /// A factor under 2^-32 becomes zero. Throws ModelError for one that is not finite or is 2^31 or more.
  static Multiplier of(double real);

  /// Rounds twice: after the product, and after the shift.
  std::int32_t apply(std::int32_t x) const {
    return rounding_shift_right(doubling_high_product(x << std::max(exponent, 0), fraction), std::max(-exponent, 0));
  }
  /// For 64-bit sums: keeps 16 bits of the fraction, and rounds once.
  std::int32_t apply_wide(std::int64_t x) const {
    const std::uint64_t reduced = std::min<std::int64_t>((std::int64_t{fraction} + (1 << 15)) >> 16, 32767);
    const int shift = std::max(15 - exponent, 1);
    const std::uint64_t rounded = (static_cast<std::uint64_t>(x) * reduced) + (std::uint64_t{1} << (shift - 1));
    return static_cast<std::int32_t>(static_cast<std::int64_t>(rounded) >> shift);
  }
};

/// The interval that a fused activation clamps to.
template <class T>
struct Clamp {
  T min;
  T max;

  /// NaN stays NaN.
  T operator()(T x) const { return std::min(std::max(x, min), max); }
};

}  // namespace tflpipe
