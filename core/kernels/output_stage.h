#pragma once

// From the sums of a layer to its results.

#include <span>
#include <vector>

#include "kernels/fixed_point.h"
#include "kernels/matrix.h"

namespace tflpipe {

/// A result is `clamp(multiplier(channel).apply(sum + bias) + zero_point)`, or with `apply_wide` for int64 sums.
struct Requantization {
  /// One for each output channel, or one for all.
  std::vector<Multiplier> multipliers;
  std::int32_t zero_point = 0;
  Clamp<std::int32_t> clamp{};

  Multiplier multiplier(std::int64_t channel) const { return multipliers[multipliers.size() == 1 ? 0 : channel]; }
};

/// `output` has `sums.count` rows with nothing between them. `Sum` is int32 or int64, and `T` int8, uint8 or int16.
template <class Sum, class T>
void requantize(Rows<const Sum> sums, const Sum* bias, const Requantization& to, Rows<T> output);
void add_bias_and_clamp(Rows<const float> sums, const float* bias, Clamp<float> clamp, Rows<float> output);

/// `Multiplier::apply` on each, after a shift to the left.
void rescale(std::span<std::int32_t> steps, Multiplier multiplier, int left_shift = 0);

}  // namespace tflpipe
