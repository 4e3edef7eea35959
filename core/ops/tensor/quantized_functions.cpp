#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <cmath>

#include "ops/tensor/quantized.h"
#include "ops/tensor/steps.h"

namespace tflpipe {
namespace tensor_ops {
namespace {

using Form = ResolvedFunction::Form;
using RealFunction = std::function<float(float)>;

/// Far outside every quantised type, and safe to add to.
constexpr std::int32_t beyond = 1 << 30;

std::int32_t bounded_steps(float steps) {
  return std::isnan(steps) ? -beyond : static_cast<std::int32_t>(std::clamp<float>(steps, -beyond, beyond));
}

Form tabulated(Op op, const RealFunction& real) {
  const float in_scale = scale_of(op.input(0));
  const float out_scale = scale_of(op.output());
  if (op.output().dtype() == DType::Int16) return Int16Pieces(in_scale, 0, out_scale, real);
  return [=](std::int32_t x) {
    return bounded_steps(std::round(real(in_scale * static_cast<float>(x)) * (1 / out_scale)));
  };
}

/// For the RELUs, where `real` is the clamp itself.
Form rescale_and_clamp(float in_scale, float out_scale, const RealFunction& real) {
  const auto bound = [&](float far) { return bounded_steps(std::round(real(far) / out_scale)); };
  return ClampedRescale{Multiplier::of(in_scale / out_scale), {bound(-INFINITY), bound(INFINITY)}};
}

Form leaky_rescale(float in_scale, float out_scale, float alpha) {
  return LeakyRescale{Multiplier::of(in_scale / out_scale), Multiplier::of(in_scale * std::abs(alpha) / out_scale),
                      alpha < 0 ? -1 : 1};
}

/// LOGISTIC or TANH through gemmlowp, whose argument has four integer bits. Past those it saturates.
Form sigmoid_int8(float in_scale, bool is_tanh) {
  const Multiplier to_argument = Multiplier::of(std::min(std::ldexp(static_cast<double>(in_scale), 27), 0x1p30));
  const double radius = std::floor(std::ldexp(15.0, 27 - to_argument.exponent));
  return [=](std::int32_t x) {
    if (std::abs(x) >= radius) return x > 0 ? beyond : -beyond;
    const auto argument = gemmlowp::FixedPoint<std::int32_t, 4>::FromRaw(to_argument.apply(x));
    return is_tanh ? rounding_shift_right(gemmlowp::tanh(argument).raw(), 24)
                   : rounding_shift_right(gemmlowp::logistic(argument).raw(), 23);
  };
}

Form sigmoid(Op op, const RealFunction& real) {
  const bool is_tanh = op.is(OpCode::Tanh);
  const float in_scale = scale_of(op.input(0));
  const DType dtype = op.output().dtype();
  if (dtype == DType::Int16) return Int16Sigmoid{is_tanh, SigmoidInput::of(in_scale)};
  // TFLite Micro takes the usual output scale for granted. With another, only LiteRT's table is right.
  const bool is_usual = op.output().quantization() == fixed_output_quantization(op.code(), dtype);
  return dtype == DType::Int8 && is_usual ? sigmoid_int8(in_scale, is_tanh) : tabulated(op, real);
}

/// x * clamp((x + 3) / 6, 0, 1), in int16 arithmetic.
Form hard_swish(float in_scale, float out_scale) {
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

Form rsqrt_int8(float in_scale, float out_scale) {
  // As in the runtimes.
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

Form form_of(Op op, const RealFunction& real) {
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
    case OpCode::LeakyRelu: return leaky_rescale(in_scale, out_scale, op.get(attr::alpha));
    case OpCode::Logistic:
    case OpCode::Tanh: return sigmoid(op, real);
    case OpCode::Log: return tabulated(op, or_at_most_zero(-32768));
    case OpCode::Rsqrt: return is_wide ? tabulated(op, or_at_most_zero(32767)) : rsqrt_int8(in_scale, out_scale);
    case OpCode::Sqrt:
      return [=](std::int32_t x) { return bounded_steps(real(in_scale * static_cast<float>(x)) / out_scale); };
    case OpCode::Abs: return AbsoluteRescale{Multiplier::of(in_scale / out_scale)};
    case OpCode::HardSwish:
      if (is_wide) no_kernel_for_types(op);
      return hard_swish(in_scale, out_scale);
    default:
      if (definition_of(op.code()).quantized.rule == QuantizationRule::None) no_kernel_for_types(op);
      return tabulated(op, real);
  }
}

Kernel element_by_element(ResolvedFunction function) {
  return [function = std::move(function)](Inputs in, Outputs out) {
    StepBlock block;
    for_each_block(in[0].size(), [&](std::size_t first, std::size_t count) {
      const Steps steps(block.data(), count);
      load_steps(in[0], first, function.input_zero_point, steps);
      std::visit([&](const auto& form) { std::ranges::transform(steps, steps.begin(), std::cref(form)); },
                 function.form);
      store_steps(steps, function.output, out[0], first);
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

Kernel prepare_quantized_function(Op op) {
  Kernel kernel = element_by_element(resolve_function(op));
  if (op.output().dtype() != DType::Int16) kernel = by_table(op.output().dtype(), kernel);
  if (!op.is_any({OpCode::Rsqrt, OpCode::Sqrt})) return kernel;

  return [kernel, zero_point = zero_point_of(op.input(0))](Inputs in, Outputs out) {
    if (std::ranges::any_of(in[0].to_ints(), [&](std::int64_t value) { return value < zero_point; }))
      reject("it takes the root of a negative value");
    kernel(in, out);
  };
}

}  // namespace tensor_ops

std::int32_t ResolvedFunction::operator()(std::int32_t value) const {
  const auto steps = [&](const auto& function) -> std::int32_t { return function(value - input_zero_point); };
  return output.clamp(std::visit(steps, form) + output.zero_point);
}

ResolvedFunction resolve_function(Op op) {
  using namespace tensor_ops;
  common_dtype(op);
  const auto& real = definition_of(op.code()).real_function;
  if (!real || !is_quantized_activation(op.input(0).type()) || !is_quantized_activation(op.output().type())) {
    no_kernel_for_types(op);
  }
  return {zero_point_of(op.input(0)), form_of(op, real(op)), resolve_output(op)};
}

}  // namespace tflpipe
