#include "ops/resolved/activation.h"

#include <cmath>

namespace tflpipe {

Clamp<float> float_clamp(Activation activation) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  switch (activation) {
    case Activation::Relu: return {0, infinity};
    case Activation::Relu6: return {0, 6};
    case Activation::ReluN1To1: return {-1, 1};
    default: return {-infinity, infinity};
  }
}

Clamp<std::int32_t> quantized_clamp(Activation activation, const TensorType& output) {
  const IntegerRange range = range_of(output.dtype);
  const auto step_of = [&](float real, std::int64_t unbounded) {
    const double step = std::round(real / output.quantization.scale());
    if (std::isinf(real) || std::isnan(step)) return static_cast<std::int32_t>(unbounded);
    return static_cast<std::int32_t>(std::clamp<double>(step + output.quantization.zero_point(), range.min, range.max));
  };
  const Clamp<float> real = float_clamp(activation);
  return {step_of(real.min, range.min), step_of(real.max, range.max)};
}

}  // namespace tflpipe
