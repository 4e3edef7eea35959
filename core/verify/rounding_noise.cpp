#include "verify/rounding_noise.h"

#include <algorithm>
#include <cmath>

#include "ops/definition.h"
#include "verify/comparison.h"

namespace tflpipe {
namespace {

/// About a hundred roundings of a float.
constexpr float share_left_by_rounding = 1e-5F;

bool adds(Op op) {
  return has_property(op, Property::AddsOperands) || has_property(op, Property::Accumulates) || (op && macs(op) > 0);
}

// Infinite if any element is not finite.
float largest(const Array& array) {
  float largest = 0;
  for (const float value : array.view<float>())
    largest = std::max(largest, std::isnan(value) ? INFINITY : std::abs(value));
  return largest;
}

}  // namespace

bool is_cancellation_noise(Op op, const Array& expected, const Array& actual, const Trial& trial) {
  if (expected.dtype() != DType::Float32 || actual.dtype() != DType::Float32 || expected.shape() != actual.shape())
    return false;
  const float result = std::max(largest(expected), largest(actual));
  const auto dwarfs_result = [&](Tensor term) {
    return term && term.dtype() == DType::Float32 && trial.value(term) &&
           result < share_left_by_rounding * magnitude_of(trial.value(term).view<float>());
  };
  const auto cancels = [&](Op sum) { return adds(sum) && std::ranges::any_of(sum.inputs(), dwarfs_result); };
  return cancels(op) || std::ranges::any_of(op.inputs(), cancels, &Tensor::producer);
}

}  // namespace tflpipe
