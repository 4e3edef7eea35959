#include "ops/fixed_point.h"

#include <fmt/core.h>

#include <cmath>

#include "tflpipe/error.h"

namespace tflpipe {

Multiplier Multiplier::of(double real) {
  if (!(std::abs(real) < 0x1p31 - 1)) {
    throw ModelError(fmt::format("its scales give the multiplier {}, which integer kernels cannot hold", real));
  }
  int exponent = 0;
  std::int64_t fraction = std::llround(std::frexp(real, &exponent) * 0x1p31);
  if (fraction == std::int64_t{1} << 31) {
    fraction /= 2;
    ++exponent;
  }
  if (exponent < -31) return {};
  return {static_cast<std::int32_t>(fraction), exponent};
}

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
