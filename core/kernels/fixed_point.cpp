#include "kernels/fixed_point.h"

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

}  // namespace tflpipe
