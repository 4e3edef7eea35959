#pragma once

// From the sums of a layer to its results.

#include <vector>

#include "kernels/fixed_point.h"

namespace tflpipe {

/// A result is `clamp(multiplier(channel).apply(sum + bias) + zero_point)`, or with `apply_wide` for int64 sums.
struct Requantization {
  /// One for each output channel, or one for all.
  std::vector<Multiplier> multipliers;
  std::int32_t zero_point = 0;
  Clamp<std::int32_t> clamp{};

  Multiplier multiplier(std::int64_t channel) const { return multipliers[multipliers.size() == 1 ? 0 : channel]; }
};

}  // namespace tflpipe
