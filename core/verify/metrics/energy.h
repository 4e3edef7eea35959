#pragma once

#include <cmath>
#include <span>

namespace tflpipe::metrics {

/// Ratios stay within this either way, so that they are always numbers. A perfect result has this one.
inline constexpr double most_decibels = 200;

/// False for NaN, infinities, and the huge numbers that stand for them in masks and padding.
inline bool is_ordinary(float value) { return std::abs(value) < 1e30F; }

/// Sums from which a signal-to-noise ratio follows. Only ordinary expected values count.
struct Energy {
  double signal = 0;
  /// The signal less what all samples have in common, where that is known.
  double variation = 0;
  /// Infinite once NaN or an infinity has stood in place of a number.
  double noise = 0;
  double count = 0;
  double nonzero = 0;
  /// The largest magnitude on either side.
  float peak = 0;

  /// A result of another size is all noise.
  static Energy between(std::span<const float> expected, std::span<const float> actual);
  /// `usual` is the mean of `expected` over the samples.
  void add(float expected, float actual, float usual = 0);
  Energy& operator+=(const Energy& other);
  double rms() const { return std::sqrt(signal / count); }
  double decibels() const;
  double variation_decibels() const { return Energy{.signal = variation, .noise = noise}.decibels(); }
};

}  // namespace tflpipe::metrics
