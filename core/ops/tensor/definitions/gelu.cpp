// GELU(x) = x Φ(x), where Φ is the normal distribution function or its approximation by tanh.

#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "ops/conditions.h"
#include "ops/tensor/function_of_one.h"

namespace tflpipe::tensor_ops {
namespace {

constexpr float root_half = std::numbers::sqrt2_v<float> / 2;
constexpr auto root_two_over_pi = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);

/// For a float or a block of them.
template <class T>
T tanh_argument(const T& x) {
  // The constant is that of the function's definition.
  return root_two_over_pi * (x + (0.044715F * x * x * x));
}

RealForm gelu(Op op) {
  if (op.get(attr::approximate)) {
    return in_blocks([](float x) { return 0.5F * x * (1 + std::tanh(tanh_argument(x))); },
                     [](const Block& x) -> Block { return 0.5F * x * (1 + tanh_argument(x).tanh()); });
  }
  return in_blocks([](float x) { return 0.5F * x * std::erfc(x * -root_half); },
                   [](const Block& x) -> Block { return 0.5F * x * (1 + (x * root_half).erf()); });
}

}  // namespace

void define_gelu(const DefineOp& define) {
  define(OpCode::Gelu, function_of_one(gelu), Elementwise, Quantized{Free, i8 | u8}, Saturation{-4},
         Version{1, "2.9.0"}, Version{2, "2.9.0", takes(i8 | u8)}, Version{3, "2.23.0", takes(f16)});
}

}  // namespace tflpipe::tensor_ops
