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

/// How far a number may move: `absolute`, and a share `relative` of a magnitude.
struct ErrorMargin {
  double relative = 0;
  double absolute = 0;
};
/// For the real values of two tensors, or the whole numbers that they hold.
ErrorMargin margin_between(const TensorType& expected, const TensorType& actual, const Tolerance& tolerance);

/// The largest finite magnitude, leaving out masks such as -1e9, beside which any error would look small.
float magnitude_of(std::span<const float> values);

/// The largest distance between two elements at one place; NaN if any is.
float largest_difference(std::span<const float> first, std::span<const float> second);

/// Floats, and integers that stand for them.
bool holds_reals(const TensorType& type);

/// Whether a tensor of this stored shape or type may have such a value.
bool fits(const Shape& actual, const Shape& stored);
bool fits(const Array& value, const TensorType& type);

/// Whether the values that a tensor has held could have shown an error at all.
class Variety {
 public:
  void add(const Array& values, const TensorType& type);
  /// Two finite values, or any that must be exactly equal.
  bool is_informative() const { return is_informative_; }
  /// The one finite value so far, if there was any.
  std::optional<float> only_value() const { return only_value_; }

 private:
  std::optional<float> only_value_;
  bool is_informative_ = false;
};

}  // namespace tflpipe
