#include "verify/rounding_noise.h"

#include <algorithm>
#include <cmath>

#include "ops/definition.h"
#include "verify/comparison.h"

namespace tflpipe {
namespace {

/// About a hundred roundings of a float.
constexpr float share_left_by_rounding = 1e-5F;
/// What a few roundings lose of terms no larger than this, as `2 * logistic(2 * x) - 1` does for a small x.
constexpr float share_lost_by_rounding = 4e-7F;
constexpr float ordinary_term = 2;

bool adds(Op op) {
  return has_property(op, Property::AddsOperands) || has_property(op, Property::Accumulates) || (op && macs(op) > 0);
}

// Of a function of the old and the new element. An old NaN promises nothing, and any other gives infinity.
template <class Measure>
float largest(const Array& expected, const Array& actual, const Measure& measure) {
  float largest = 0;
  for (std::size_t index = 0; const float old : expected.view<float>()) {
    const float now = actual.view<float>()[index++];
    if (!std::isnan(old)) largest = std::max(largest, std::isfinite(old - now) ? measure(old, now) : INFINITY);
  }
  return largest;
}

}  // namespace

bool is_cancellation_noise(Op op, const Array& expected, const Array& actual, const Trial& trial) {
  if (expected.dtype() != DType::Float32 || actual.dtype() != DType::Float32 || expected.shape() != actual.shape())
    return false;
  const float result = largest(expected, actual, [](float a, float b) { return std::max(std::abs(a), std::abs(b)); });
  const float error = largest(expected, actual, [](float a, float b) { return std::abs(a - b); });
  const auto dwarfs_result = [&](Tensor term) {
    if (!term || term.dtype() != DType::Float32 || !trial.value(term)) return false;
    const float size = magnitude_of(trial.value(term).view<float>());
    return result < share_left_by_rounding * size || error < share_lost_by_rounding * std::min(size, ordinary_term);
  };
  const auto cancels = [&](Op sum) { return adds(sum) && std::ranges::any_of(sum.inputs(), dwarfs_result); };
  return cancels(op) || std::ranges::any_of(op.inputs(), cancels, &Tensor::producer);
}

}  // namespace tflpipe
