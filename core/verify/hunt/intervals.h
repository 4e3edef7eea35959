#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "tflpipe/array.h"

namespace tflpipe::hunt {

/// No float is tried beyond this: all that a 32-bit integer holds, while its cube still fits a float.
inline constexpr double largest_real = 0x1p32;

/// Real values, both ends included. It starts out empty.
struct Interval {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  /// NaN is left out.
  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void include(const Interval& other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
  bool is_empty() const { return low > high; }
  double clamp(double value) const { return std::min(std::max(value, low), high); }
  Interval clamp(const Interval& other) const { return {clamp(other.low), clamp(other.high)}; }
};

/// One for a whole tensor, or one for each index along its last axis.
using Intervals = std::vector<Interval>;

Interval hull(const Intervals& intervals);

/// Whether its elements are real numbers, whole numbers or booleans.
bool holds_numbers(const TensorType& type);
/// What a tensor of such a type can stand for.
Interval interval_of(const TensorType& type);
/// What its elements stand for, and the nearest elements for such numbers.
std::vector<double> numbers_in(const Array& array, const TensorType& type);
Array array_of(std::span<const double> numbers, const TensorType& type, const Shape& shape);

}  // namespace tflpipe::hunt
