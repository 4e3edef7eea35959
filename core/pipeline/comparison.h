#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tflpipe/array.h"

namespace tflpipe {

struct Tolerance {
  /// For floats, as a share of the expected tensor's largest magnitude.
  double relative = 1e-4;
  /// For quantised integers. Other integers, booleans and strings must be equal.
  std::int64_t steps = 1;
};

struct Comparison {
  /// Set if the values differ by more than the tolerance: "element 7 was 0.5 and is now 0.7 (...)".
  std::optional<std::string> mismatch{};
  /// The largest error of a float, as a share of the largest magnitude.
  double relative_error = 0;
  /// The largest error of a quantised integer.
  double steps = 0;
};

/// Compares what two tensors hold. If their types or scales differ, it compares the real values that they stand for,
/// to within the coarser one's steps.
Comparison compare(const Array& expected, const TensorType& expected_type, const Array& actual,
                   const TensorType& actual_type, const Tolerance& tolerance);

/// The largest finite magnitude, leaving out masks such as -1e9, beside which any error would look small.
float magnitude_of(std::span<const float> values);

/// The one finite value that the array holds, NaN if it holds none, and nothing if it holds several.
std::optional<float> only_value(const Array& array);

}  // namespace tflpipe
