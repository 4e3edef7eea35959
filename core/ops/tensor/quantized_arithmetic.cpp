#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <bit>

#include "ops/tensor/quantized.h"
#include "ops/tensor/steps.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

/// Takes both operands' steps from their zero points, and leaves the result's in the first.
using Combine = std::function<void(Steps a, Steps b)>;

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
Combine add(const Scales& scales, int headroom, bool subtracts) {
  const bool in_float = subtracts && !scales.as_in_litert;
  const auto multiplier = [in_float](double real) {
    return Multiplier::of(in_float ? static_cast<float>(real) : real);
  };
  const double common = scales.twice_the_larger();
  return [=, for_a = multiplier(scales.a / common), for_b = multiplier(scales.b / common),
          for_result = multiplier(common / ((1 << headroom) * static_cast<double>(scales.result)))](Steps a, Steps b) {
    rescale(a, for_a, headroom);
    rescale(b, for_b, headroom);
    if (subtracts) zip(a, b, std::minus());
    else zip(a, b, std::plus());
    rescale(a, for_result);
  };
}

Combine squared_difference(const Scales& scales, int headroom) {
  const double common = scales.twice_the_larger();
  const double square_to_result = common * common / ((1 << (2 * headroom)) * static_cast<double>(scales.result));
  return [=, for_a = Multiplier::of(scales.a / common), for_b = Multiplier::of(scales.b / common),
          for_result = Multiplier::of(square_to_result)](Steps a, Steps b) {
    rescale(a, for_a, headroom);
    rescale(b, for_b, headroom);
    zip(a, b, [](std::int32_t x, std::int32_t y) { return (x - y) * (x - y); });
    rescale(a, for_result);
  };
}

Multiplier product_multiplier(const Scales& scales) {
  if (scales.as_in_litert) return Multiplier::of(scales.a * scales.b / scales.result);
  return Multiplier::of(static_cast<double>(scales.a) * scales.b / scales.result);
}

Combine multiply(const Scales& scales) {
  return [multiplier = product_multiplier(scales)](Steps a, Steps b) {
    zip(a, b, std::multiplies());
    rescale(a, multiplier);
  };
}

Combine prelu(const Scales& scales) {
  const double ratio = scales.as_in_litert ? scales.a / scales.result : static_cast<double>(scales.a) / scales.result;
  return [above = Multiplier::of(ratio), below = product_multiplier(scales)](Steps x, Steps slope) {
    // One of the two terms is always 0.
    zip(slope, x, [](std::int32_t s, std::int32_t value) { return s * std::min(value, 0); });
    for (std::int32_t& value : x) value = std::max(value, 0);
    rescale(x, above);
    rescale(slope, below);
    zip(x, slope, std::plus());
  };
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

Combine divide(const Scales& scales) {
  return [multiplier = Multiplier::of(scales.a / (scales.b * scales.result))](Steps a, Steps b) {
    zip(a, b, [&](std::int32_t x, std::int32_t y) { return quotient(x, y, multiplier); });
  };
}

Combine combination(Op op) {
  const DType dtype = op.output().dtype();
  const Scales scales{scale_of(op.input(0)), scale_of(op.input(1)), scale_of(op.output()), dtype == DType::UInt8};
  const bool is_wide = dtype == DType::Int16;
  switch (op.code()) {
    case OpCode::Add:
    case OpCode::Sub: return add(scales, is_wide ? 15 : 20, op.is(OpCode::Sub));
    case OpCode::SquaredDifference: return squared_difference(scales, is_wide ? 0 : 7);
    case OpCode::Mul: return multiply(scales);
    case OpCode::Prelu: return prelu(scales);
    case OpCode::Div: return divide(scales);
    case OpCode::Maximum: return [](Steps a, Steps b) { zip(a, b, [](auto x, auto y) { return std::max(x, y); }); };
    case OpCode::Minimum: return [](Steps a, Steps b) { zip(a, b, [](auto x, auto y) { return std::min(x, y); }); };
    default: no_kernel_for_types(op);
  }
}

}  // namespace

Kernel prepare_quantized_arithmetic(Op op) {
  const bool has_narrow_slope =
      op.is(OpCode::Prelu) && op.input(0).dtype() == DType::Int16 && op.input(1).dtype() == DType::Int8;
  if (!has_narrow_slope) common_dtype(op);
  if (!is_quantized_activation(op.input(0).type()) || !is_quantized_activation(op.input(1).type()))
    no_kernel_for_types(op);
  const StepStore store(op.output().type(), op.get(attr::activation));
  // These two choose between raw values, whatever the scales say.
  const bool is_raw = op.is_any({OpCode::Maximum, OpCode::Minimum});
  return [store, zero_a = is_raw ? store.zero_point : zero_point_of(op.input(0)),
          zero_b = is_raw ? store.zero_point : zero_point_of(op.input(1)),
          combine = combination(op)](Inputs in, Outputs out) {
    const Array a = broadcast_to(in[0], out[0].shape());
    const Array b = broadcast_to(in[1], out[0].shape());
    StepBlock block_a;
    StepBlock block_b;
    for_each_block(out[0].size(), [&](std::size_t first, std::size_t count) {
      const Steps steps_a(block_a.data(), count);
      const Steps steps_b(block_b.data(), count);
      load_steps(a, first, zero_a, steps_a);
      load_steps(b, first, zero_b, steps_b);
      combine(steps_a, steps_b);
      store(steps_a, out[0], first);
    });
  };
}

}  // namespace tflpipe::tensor_ops
