#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <cmath>

#include "ops/fixed_functions.h"
#include "ops/tensor/quantized.h"
#include "ops/tensor/steps.h"

namespace tflpipe::tensor_ops {
namespace {

/// From the input's steps to the output's, each counted from its zero point. The result is then saturated.
using StepFunction = std::function<std::int32_t(std::int32_t)>;
using RealFunction = std::function<float(float)>;

/// Far outside every quantised type, and safe to add to.
constexpr std::int32_t beyond = 1 << 30;

std::int32_t saturated(float steps) {
  return std::isnan(steps) ? -beyond : static_cast<std::int32_t>(std::clamp<float>(steps, -beyond, beyond));
}

StepFunction tabulated(Op op, const RealFunction& real) {
  const float in_scale = scale_of(op.input(0));
  const float out_scale = scale_of(op.output());
  if (op.output().dtype() == DType::Int16) return Int16Pieces(in_scale, 0, out_scale, real);
  return
      [=](std::int32_t x) { return saturated(std::round(real(in_scale * static_cast<float>(x)) * (1 / out_scale))); };
}

/// For the RELUs, where `real` is the clamp itself.
StepFunction rescale_and_clamp(float in_scale, float out_scale, const RealFunction& real) {
  const auto bound = [&](float far) { return saturated(std::round(real(far) / out_scale)); };
  return [multiplier = Multiplier::of(in_scale / out_scale),
          clamp = Clamp{bound(-INFINITY), bound(INFINITY)}](std::int32_t x) { return clamp(multiplier.apply(x)); };
}

StepFunction leaky_relu(float in_scale, float out_scale, float alpha) {
  return [above = Multiplier::of(in_scale / out_scale), below = Multiplier::of(in_scale * std::abs(alpha) / out_scale),
          sign = alpha < 0 ? -1 : 1](std::int32_t x) { return x >= 0 ? above.apply(x) : sign * below.apply(x); };
}

/// LOGISTIC or TANH through gemmlowp, whose argument has four integer bits. Past those it saturates.
StepFunction sigmoid_int8(float in_scale, bool is_tanh) {
  const Multiplier to_argument = Multiplier::of(std::min(std::ldexp(static_cast<double>(in_scale), 27), 0x1p30));
  const double radius = std::floor(std::ldexp(15.0, 27 - to_argument.exponent));
  return [=](std::int32_t x) {
    if (std::abs(x) >= radius) return x > 0 ? beyond : -beyond;
    const auto argument = gemmlowp::FixedPoint<std::int32_t, 4>::FromRaw(to_argument.apply(x));
    return is_tanh ? rounding_shift_right(gemmlowp::tanh(argument).raw(), 24)
                   : rounding_shift_right(gemmlowp::logistic(argument).raw(), 23);
  };
}

StepFunction sigmoid(Op op, const RealFunction& real) {
  const bool is_tanh = op.is(OpCode::Tanh);
  const float in_scale = scale_of(op.input(0));
  const DType dtype = op.output().dtype();
  if (dtype == DType::Int16) {
    return [function = is_tanh ? tanh_int16 : logistic_int16, input = SigmoidInput::of(in_scale)](std::int32_t x) {
      return function(static_cast<std::int16_t>(x), input);
    };
  }
  // TFLite Micro takes the usual output scale for granted. With another, only LiteRT's table is right.
  const bool is_usual =
      op.output().quantization() == Quantization::per_tensor(is_tanh ? 1.0F / 128 : 1.0F / 256, is_tanh ? 0 : -128);
  return dtype == DType::Int8 && is_usual ? sigmoid_int8(in_scale, is_tanh) : tabulated(op, real);
}

/// x * clamp((x + 3) / 6, 0, 1), in int16 arithmetic.
StepFunction hard_swish(float in_scale, float out_scale) {
  const float fine_scale = in_scale / 128;
  const Multiplier to_output = Multiplier::of(fine_scale / out_scale);
  const Multiplier to_gate = Multiplier::of(fine_scale / (3.0F / 32768));
  if (to_output.exponent > 0) reject("its output's scale is too fine for the runtimes");

  const auto times = [](std::int32_t x, Multiplier multiplier) {
    const std::int64_t fraction = std::min<std::int64_t>((std::int64_t{multiplier.fraction} + (1 << 15)) >> 16, 32767);
    return gemmlowp::SaturatingRoundingDoublingHighMul(static_cast<std::int16_t>(x),
                                                       static_cast<std::int16_t>(fraction));
  };
  const auto shifted_up = [](std::int64_t x, int bits) {
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(x << bits, -32768, 32767));
  };
  return [=](std::int32_t x) {
    const std::int32_t fine = x * 128;
    // From -1 at x = -3 to 1 at x = 3. The last doubling comes after the product, so that it decides the saturation.
    const std::int32_t gate = to_gate.exponent > 0
                                  ? shifted_up(times(shifted_up(fine, to_gate.exponent - 1), to_gate), 1)
                                  : rounding_shift_right(times(fine, to_gate), -to_gate.exponent);
    return rounding_shift_right(((gate + 32768) >> 1) * times(fine, to_output) / 32768, -to_output.exponent);
  };
}

StepFunction rsqrt_int8(float in_scale, float out_scale) {
  constexpr int extra_bits = 20;
  Multiplier to_output = Multiplier::of(1.0 / (std::sqrt(in_scale) * out_scale));
  to_output.exponent -= extra_bits;
  return [to_output](std::int32_t x) {
    if (x <= 0) return beyond;
    Multiplier root = inverse_square_root(x);
    root.exponent += extra_bits;
    return to_output.apply(root.apply(1));
  };
}

StepFunction step_function(Op op, const RealFunction& real) {
  const float in_scale = scale_of(op.input(0));
  const float out_scale = scale_of(op.output());
  const bool is_wide = op.output().dtype() == DType::Int16;
  const auto or_at_most_zero = [&](float steps) {
    return [=](float x) { return x > 0 ? real(x) : steps * out_scale; };
  };
  switch (op.code()) {
    case OpCode::Relu:
    case OpCode::Relu0To1:
    case OpCode::Relu6:
    case OpCode::ReluN1To1: return rescale_and_clamp(in_scale, out_scale, real);
    case OpCode::LeakyRelu: return leaky_relu(in_scale, out_scale, op.get(attr::alpha));
    case OpCode::Logistic:
    case OpCode::Tanh: return sigmoid(op, real);
    case OpCode::Log: return tabulated(op, or_at_most_zero(-32768));
    case OpCode::Rsqrt: return is_wide ? tabulated(op, or_at_most_zero(32767)) : rsqrt_int8(in_scale, out_scale);
    case OpCode::Sqrt:
      return [=](std::int32_t x) { return saturated(real(in_scale * static_cast<float>(x)) / out_scale); };
    case OpCode::Abs:
      return
          [multiplier = Multiplier::of(in_scale / out_scale)](std::int32_t x) { return multiplier.apply(std::abs(x)); };
    case OpCode::HardSwish:
      if (is_wide) no_kernel_for_types(op);
      return hard_swish(in_scale, out_scale);
    default:
      if (definition_of(op.code()).quantized.rule == QuantizationRule::None) no_kernel_for_types(op);
      return tabulated(op, real);
  }
}

Kernel element_by_element(Op op, StepFunction function) {
  return [function = std::move(function), zero_point = zero_point_of(op.input(0)),
          store = StepStore(op.output().type())](Inputs in, Outputs out) {
    StepBlock block;
    for_each_block(in[0].size(), [&](std::size_t first, std::size_t count) {
      const Steps steps(block.data(), count);
      load_steps(in[0], first, zero_point, steps);
      std::ranges::transform(steps, steps.begin(), std::cref(function));
      store(steps, out[0], first);
    });
  };
}

/// Runs a kernel once on all 256 values, and from then on looks its results up.
Kernel by_table(DType dtype, const Kernel& kernel) {
  Array bytes = Array::uninitialized(dtype, {256});
  std::ranges::generate(bytes.mutable_bytes(), [value = 0]() mutable { return static_cast<std::byte>(value++); });
  Array table = Array::uninitialized(dtype, {256});
  kernel({&bytes, 1}, {&table, 1});
  return [table](Inputs in, Outputs out) {
    std::ranges::transform(
        in[0].bytes().span().first(in[0].size()), out[0].mutable_bytes().begin(),
        [entries = table.bytes().data()](std::byte value) { return entries[std::to_integer<int>(value)]; });
  };
}

}  // namespace

Kernel prepare_quantized_function(Op op, const RealFunction& real) {
  const DType dtype = common_dtype(op);
  if (!is_quantized_activation(op.input(0).type()) || !is_quantized_activation(op.output().type()))
    no_kernel_for_types(op);
  Kernel kernel = element_by_element(op, step_function(op, real));
  if (dtype != DType::Int16) kernel = by_table(dtype, kernel);
  if (!op.is_any({OpCode::Rsqrt, OpCode::Sqrt})) return kernel;

  return [kernel, zero_point = zero_point_of(op.input(0))](Inputs in, Outputs out) {
    if (std::ranges::any_of(in[0].to_ints(), [&](std::int64_t value) { return value < zero_point; }))
      reject("it takes the root of a negative value");
    kernel(in, out);
  };
}

}  // namespace tflpipe::tensor_ops
