// Functions of one value: activations and the usual mathematics.

#include <algorithm>
#include <cmath>

#include "kernels/fixed_point.h"
#include "ops/conditions.h"
#include "ops/tensor/function_of_one.h"

namespace tflpipe::tensor_ops {
namespace {

RealForm leaky_relu(Op op) {
  return each([alpha = op.get(attr::alpha)](float x) { return x * (x > 0 ? 1 : alpha); });
}

RealForm hard_swish() {
  return each([](float x) { return x * Clamp<float>{0, 6}(x + 3) / 6; });
}

RealForm logistic() {
  return in_blocks([](float x) { return 1 / (1 + std::exp(-x)); },
                   [](const Block& x) -> Block { return (1 + (-x).exp()).inverse(); });
}

RealForm hyperbolic_tangent() {
  return in_blocks([](float x) { return std::tanh(x); }, [](const Block& x) -> Block { return x.tanh(); });
}

// These cost a call anyway. As plain functions they share one loop with those of the C library.
float elu(float x) { return x < 0 ? std::expm1(x) : x; }
float inverse_root(float x) { return 1 / std::sqrt(x); }
float sign(float x) { return x > 0 ? 1.0F : x < 0 ? -1.0F : 0.0F; }

void bucketize(Op op, Inputs in, Outputs out) {
  const std::vector<float> boundaries = op.get(attr::boundaries);
  if (!std::ranges::is_sorted(boundaries)) reject("its boundaries are not in order");
  if (in[0].dtype() != DType::Float32 && !is_plain_integer(op.input(0).type())) no_kernel_for_types(op);
  std::ranges::transform(in[0].to_floats(), out[0].mutable_view<std::int32_t>().begin(), [&](float x) {
    return static_cast<std::int32_t>(std::ranges::upper_bound(boundaries, x) - boundaries.begin());
  });
}

}  // namespace

void define_functions(const DefineOp& define) {
  const RealForm magnitude = each([](float x) { return std::abs(x); });
  const RealForm square = each([](float x) { return x * x; });
  define(OpCode::Abs, function_of_one(magnitude), Elementwise, Idempotent, InPlace, NonNegative,
         Quantized{Free, i8 | i16}, NoOp::AboveZero, Version{1, "1.13.0"}, Version{2, "2.4.0", takes(i8 | u8)},
         Version{3, "2.5.0", takes(i16)}, Version{4, "2.6.0", takes_plain_int16()}, Version{5, "2.12.0", takes(i32)});
  define(OpCode::Ceil, function_of_one(each(ceilf)), Elementwise, Monotonic, Idempotent, Discontinuous,
         Version{1, "1.14.0"});
  define(OpCode::Cos, function_of_one(each(cosf)), Elementwise, Version{1, "1.14.0"}, Version{2, "2.23.0", takes(f16)});
  define(OpCode::Elu, function_of_one(each(elu)), Elementwise, Monotonic, Quantized{Free, i8}, Version{1, "1.14.0"});
  define(OpCode::Exp, function_of_one(each(expf)), Elementwise, Monotonic, NonNegative, Increasing,
         Quantized{Free, i8 | i16}, Version{1, "1.7.0"}, Version{2, "2.12.0", takes(i8 | i16)});
  define(OpCode::Floor, function_of_one(each(floorf)), Elementwise, Monotonic, Idempotent, Discontinuous,
         Version{1, "1.9.0"});
  define(OpCode::HardSwish, function_of_one(hard_swish()), Elementwise, InPlace, Quantized{Free, i8 | u8},
         Saturation{-3}, Version{1, "1.15.0"});
  define(OpCode::LeakyRelu, function_of_one(leaky_relu), Elementwise, InPlace, Homogeneous,
         Quantized{Free, i8 | u8 | i16}, Version{1, "1.13.1"}, Version{2, "2.3.0", takes(i16)});
  // LOG and SQRT are not monotonic, as they give NaN below zero.
  define(OpCode::Log, function_of_one(each(logf)), Elementwise, Increasing, Quantized{Free, i8 | i16}, NeedsPositive,
         Version{1, "1.14.0"}, Version{2, "2.15.0", takes(i8 | i16)});
  // From 7 on, e^-x is below half a step of an 8-bit result, and from 12 on of a 16-bit one.
  define(OpCode::Logistic, function_of_one(logistic()), Elementwise, Monotonic, InPlace, NonNegative, Increasing,
         Quantized{FixedOutput, i8 | u8 | i16, 1.0F / 256, 0}, Saturation{-7, 7, -12, 12}, Version{1, "1.14.0"},
         Version{2, "1.14.0", takes(i8)}, Version{3, "2.3.0", takes(i16)});
  define(OpCode::Neg, function_of_one(each(std::negate<float>())), Elementwise, Version{1, "1.9.0"});
  define(OpCode::Relu, function_of_one(each(Clamp<float>{0, INFINITY})), Elementwise, Monotonic, Idempotent, InPlace,
         NonNegative, Homogeneous, Quantized{Free, i8 | u8 | i16}, Saturation{0}, NoOp::AboveZero, ClampRange{0},
         Version{1, "1.5.0"}, Version{2, "2.1.0", takes(i8 | u8)}, Version{3, "2.5.0", takes(i16)});
  define(OpCode::Relu0To1, function_of_one(each(Clamp<float>{0, 1})), Elementwise, Monotonic, Idempotent, NonNegative,
         Clamps, Quantized{Free, i8 | u8}, ClampRange{0, 1}, Version{1, "2.10.0"});
  // LiteRT rescales a RELU6, but TFLite Micro only clamps it; they agree where the scale is shared.
  define(OpCode::Relu6, function_of_one(each(Clamp<float>{0, 6})), Elementwise, Monotonic, Idempotent, InPlace,
         NonNegative, CommutesWithClamping, Clamps, Quantized{Shared, i8 | u8 | i16}, ClampRange{0, 6},
         Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)}, Version{3, "2.5.0", takes(i16)});
  define(OpCode::ReluN1To1, function_of_one(each(Clamp<float>{-1, 1})), Elementwise, Monotonic, Idempotent, Clamps,
         Quantized{Free, i8 | u8}, ClampRange{-1, 1}, Version{1, "1.5.0"});
  define(OpCode::Round, function_of_one(each(nearbyintf)), Elementwise, Monotonic, Idempotent, Discontinuous,
         Version{1, "1.14.0"});
  define(OpCode::Rsqrt, function_of_one(each(inverse_root)), Elementwise, Quantized{Free, i8 | i16}, NeedsPositive,
         Version{1, "1.10.0"}, Version{2, "2.5.0", takes(i8)}, Version{3, "2.15.0", takes(i16)});
  define(OpCode::Sign, function_of_one(each(sign)), Elementwise, Monotonic, Idempotent, Discontinuous,
         Version{1, "2.11.0"}, Version{2, "2.12.0", takes(i32)});
  define(OpCode::Sin, function_of_one(each(sinf)), Elementwise, Version{1, "1.9.0"}, Version{2, "2.23.0", takes(f16)});
  define(OpCode::Sqrt, function_of_one(each(sqrtf)), Elementwise, Increasing, NeedsPositive, Version{1, "1.10.0"},
         Version{2, "2.21.0", takes(i8 | i16)});
  define(OpCode::Square, function_of_one(square), Elementwise, NonNegative, Version{1, "1.12.0"});
  define(OpCode::Tanh, function_of_one(hyperbolic_tangent()), Elementwise, Monotonic, InPlace, Increasing,
         Quantized{FixedOutput, i8 | u8 | i16, 1.0F / 128, 128}, Saturation{-3.5, 3.5, -6, 6}, Version{1, "1.14.0"},
         Version{2, "1.14.0", takes(i8)}, Version{3, "2.3.0", takes(i16)});
  define(OpCode::Bucketize, computed({1}, same_shape, bucketize), Elementwise, Monotonic, Version{1, "2.8.0"});
}

}  // namespace tflpipe::tensor_ops
