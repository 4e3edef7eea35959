#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <bit>

#include "ops/tensor/quantized.h"
#include "ops/tensor/steps.h"
#include "ops/tensor/view.h"

namespace tflpipe {
namespace tensor_ops {
namespace {

struct Scales {
  float a;
  float b;
  float result;
  /// Only LiteRT has uint8 kernels.
  bool as_in_litert;

  double twice_the_larger() const { return 2.0 * std::max(a, b); }
};

template <class Function>
void zip(Steps a, Steps b, Function function) {
  std::transform(a.begin(), a.end(), b.begin(), a.begin(), function);
}

/// Both operands are brought to one fine scale, where they can be added.
void resolve_addition(const Scales& scales, bool subtracts, ResolvedArithmetic& to) {
  const bool in_float = subtracts && !scales.as_in_litert;
  const auto multiplier = [in_float](double real) {
    return Multiplier::of(in_float ? static_cast<float>(real) : real);
  };
  const double common = scales.twice_the_larger();
  to.a = multiplier(scales.a / common);
  to.b = multiplier(scales.b / common);
  to.result = multiplier(common / ((1 << to.headroom) * static_cast<double>(scales.result)));
}

void resolve_squared_difference(const Scales& scales, ResolvedArithmetic& to) {
  const double common = scales.twice_the_larger();
  to.a = Multiplier::of(scales.a / common);
  to.b = Multiplier::of(scales.b / common);
  to.result = Multiplier::of(common * common / ((1 << (2 * to.headroom)) * static_cast<double>(scales.result)));
}

Multiplier product_multiplier(const Scales& scales) {
  if (scales.as_in_litert) return Multiplier::of(scales.a * scales.b / scales.result);
  return Multiplier::of(static_cast<double>(scales.a) * scales.b / scales.result);
}

/// Multiplies by a fixed-point reciprocal, with both factors shifted up as far as they go.
std::int32_t quotient(std::int32_t dividend, std::int32_t divisor, Multiplier multiplier) {
  if (divisor == 0) reject("it divides by zero");
  if (divisor < 0) return quotient(-dividend, -divisor, multiplier);
  const int zeros = std::countl_zero(static_cast<std::uint32_t>(divisor));
  const auto excess = static_cast<std::int32_t>((static_cast<std::uint32_t>(divisor) << zeros) - (1U << 31));
  const std::int32_t reciprocal =
      gemmlowp::one_over_one_plus_x_for_x_in_0_1(gemmlowp::FixedPoint<std::int32_t, 0>::FromRaw(excess)).raw();
  const int headroom = std::countl_zero(static_cast<std::uint32_t>(dividend < 0 ? ~dividend : dividend)) - 1;
  multiplier.exponent = std::max(multiplier.exponent - (31 - zeros) - headroom, -62);
  return multiplier.apply(doubling_high_product(dividend << headroom, reciprocal));
}

/// Takes both operands' steps, and leaves the result's in the first.
void combine_steps(OpCode code, const ResolvedArithmetic& by, Steps a, Steps b) {
  switch (code) {
    case OpCode::Maximum: return zip(a, b, [](auto x, auto y) { return std::max(x, y); });
    case OpCode::Minimum: return zip(a, b, [](auto x, auto y) { return std::min(x, y); });
    case OpCode::Div: return zip(a, b, [&](std::int32_t x, std::int32_t y) { return quotient(x, y, by.result); });
    case OpCode::Prelu:
      // One of the two terms is always 0.
      zip(b, a, [](std::int32_t slope, std::int32_t x) { return slope * std::min(x, 0); });
      for (std::int32_t& x : a) x = std::max(x, 0);
      rescale(a, by.a);
      rescale(b, by.result);
      return zip(a, b, std::plus());
    case OpCode::Mul: zip(a, b, std::multiplies()); break;
    default:
      rescale(a, by.a, by.headroom);
      rescale(b, by.b, by.headroom);
      if (code == OpCode::Add) zip(a, b, std::plus());
      else zip(a, b, std::minus());
      if (code == OpCode::SquaredDifference) zip(a, a, std::multiplies());
  }
  rescale(a, by.result);
}

}  // namespace

Kernel prepare_quantized_arithmetic(Op op) {
  return [code = op.code(), resolved = resolve_arithmetic(op)](Inputs in, Outputs out) {
    const Array a = broadcast_to(in[0], out[0].shape());
    const Array b = broadcast_to(in[1], out[0].shape());
    StepBlock block_a;
    StepBlock block_b;
    for_each_block(out[0].size(), [&](std::size_t first, std::size_t count) {
      const Steps steps_a(block_a.data(), count);
      const Steps steps_b(block_b.data(), count);
      load_steps(a, first, resolved.a_zero_point, steps_a);
      load_steps(b, first, resolved.b_zero_point, steps_b);
      combine_steps(code, resolved, steps_a, steps_b);
      store_steps(steps_a, resolved.output, out[0], first);
    });
  };
}

}  // namespace tensor_ops

ResolvedArithmetic resolve_arithmetic(Op op) {
  using namespace tensor_ops;
  const Tensor a = op.input(0);
  const Tensor b = op.input(1);
  const bool has_narrow_slope = op.is(OpCode::Prelu) && a.dtype() == DType::Int16 && b.dtype() == DType::Int8;
  if (!has_narrow_slope) common_dtype(op);
  if (!is_quantized_activation(a.type()) || !is_quantized_activation(b.type())) no_kernel_for_types(op);

  const Scales scales{scale_of(a), scale_of(b), scale_of(op.output()), op.output().dtype() == DType::UInt8};
  const bool is_wide = op.output().dtype() == DType::Int16;
  ResolvedArithmetic resolved{zero_point_of(a), zero_point_of(b), 0, {}, {}, {}, resolve_output(op)};
  // The headrooms are the runtimes' `left_shift`.
  switch (op.code()) {
    case OpCode::Add:
    case OpCode::Sub:
      resolved.headroom = is_wide ? 15 : 20;
      resolve_addition(scales, op.is(OpCode::Sub), resolved);
      break;
    case OpCode::SquaredDifference:
      resolved.headroom = is_wide ? 0 : 7;
      resolve_squared_difference(scales, resolved);
      break;
    case OpCode::Prelu:
      resolved.a = Multiplier::of(scales.as_in_litert ? scales.a / scales.result : double{scales.a} / scales.result);
      [[fallthrough]];
    case OpCode::Mul: resolved.result = product_multiplier(scales); break;
    case OpCode::Div: resolved.result = Multiplier::of(scales.a / (scales.b * scales.result)); break;
    case OpCode::Maximum:
    case OpCode::Minimum: resolved.a_zero_point = resolved.b_zero_point = resolved.output.zero_point; break;
    default: no_kernel_for_types(op);
  }
  return resolved;
}

}  // namespace tflpipe
