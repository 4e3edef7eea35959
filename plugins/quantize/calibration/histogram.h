#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "encoding.h"

namespace tflpipe::quantizer {

/// Counts values by sign and magnitude, in 16 bins an octave. The bins are fixed, so it needs no range beforehand.
class Histogram {
 public:
  void add(std::span<const float> values);
  void merge(const Histogram& other);

  /// The range at which rounding to `steps` steps, and clipping the rest, gives new values the least squared error.
  /// It may be narrower or wider than `range`, which holds the values that were counted.
  Range least_error_range(Range range, int steps) const;

 private:
  /// Indexed by the sign, the exponent and the first bits of the fraction; empty until there are values.
  std::vector<std::uint64_t> counts_;
};

}  // namespace tflpipe::quantizer
