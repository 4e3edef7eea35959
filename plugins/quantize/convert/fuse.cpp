#include "convert/fuse.h"

#include <algorithm>

#include "convert/conversions.h"
#include "integer/integer_ops.h"
#include "integer/weighted.h"
#include "ops/definition.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

/// The integer tensor that a DEQUANTIZE widened to this one; null if there is none.
Tensor integer_source(Tensor real) {
  const Op producer = real.producer();
  return producer.is(OpCode::Dequantize) && producer.input(0).type().is_quantized() ? producer.input(0) : Tensor();
}

/// An operand in `dtype`, if no rounding is needed for that; else null.
Tensor integer_operand(Tensor real, DType dtype) {
  if (const Tensor source = integer_source(real))
    return has_encoding(source) && source.dtype() == dtype ? source : Tensor();
  const auto value = is_float32(real) ? uniform_value(real) : std::nullopt;
  if (!value || !is_ordinary(*value)) return {};
  return add_quantized_constant(real, real.value(), dtype,
                                Encoding::covering(Range::of({&*value, 1}), dtype).quantization());
}

bool suits_kernel(Tensor weights, int axis) {
  if (!weights.is_constant() || weights.dtype() != DType::Int8) return false;
  const Quantization& quantization = weights.quantization();
  // The optimised kernels add two products in 16 bits, which holds only without -128.
  return (!quantization.is_per_axis() || quantization.axis == axis) &&
         std::ranges::all_of(quantization.zero_points, [](std::int64_t zero) { return zero == 0; }) &&
         std::ranges::count(weights.value().view<std::int8_t>(), -128) == 0;
}

/// Fills in the weights and bias, or says why not.
std::optional<std::string> weighted_operands(Op op, std::vector<Tensor>& operands) {
  const WeightLayout layout = *weight_layout(op.code());
  const Tensor weights = integer_source(op.input(layout.weights));
  if (!weights || !suits_kernel(weights, layout.output_channel_axis)) return "its weights are not symmetric int8";
  operands[layout.weights] = weights;

  const Tensor bias = op.input(layout.bias);
  if (!bias) return std::nullopt;
  const Tensor stored = bias.is_constant() ? bias : integer_source(bias);
  if (!stored.is_constant()) return "its bias is not a constant";
  const std::vector<float> biases = stored.real_value().to_floats();
  const Encoding input = Encoding::of(operands[layout.data].type());
  Quantization roomy = weights.quantization();
  make_room_for_bias(roomy, biases, input);
  if (roomy != weights.quantization()) return "its bias would overflow";
  operands[layout.bias] = add_integer_bias(bias, biases, input, weights.quantization());
  return std::nullopt;
}

/// Whether the kernel takes these scales, and is then right to within a step.
bool accepts_scales(Op op, QuantizationRule rule, const std::vector<Tensor>& operands, Encoding result) {
  const std::vector<int> data = data_inputs(op);
  const auto encoding_at = [&](int index) { return Encoding::of(operands[index].type()); };
  if (rule == QuantizationRule::Shared)
    return std::ranges::all_of(data, [&](int index) { return encoding_at(index) == result; });
  if (rule == QuantizationRule::FixedOutput)
    return fixed_output_quantization(op.code(), result.dtype) == result.quantization();
  if (result.dtype == DType::Int16 && result.zero_point != 0) return false;
  // The 16-bit kernel's multiplier overflows where a result is 2^14 times finer than an operand; this stays well clear.
  constexpr float most_refinement = 1024;
  const bool aligns_scales = has_property(op, Property::AddsOperands) || op.is(OpCode::SquaredDifference);
  return !aligns_scales || std::ranges::all_of(data, [&](int index) {
    return encoding_at(index).scale < result.scale * most_refinement;
  });
}

Outcome fuse(Op quantize, Rewriter& rewriter) {
  const Op op = quantize.input(0).producer();
  if (!op || op.is(OpCode::Dequantize) || op.output_count() != 1 || !is_float32(op.output())) return no_match();
  if (!has_encoding(quantize.output())) return no_match();
  const Encoding result = Encoding::of(quantize.output().type());
  const auto layout = weight_layout(op.code());
  const std::vector<int> data = layout ? std::vector{layout->data} : data_inputs(op);
  if (std::ranges::none_of(data, [&](int index) { return bool(integer_source(op.input(index))); })) return no_match();
  if (op.output().use_count() > 1) return decline("the float result is used elsewhere");

  const QuantizationRule rule = quantization_rule(op.is(OpCode::Neg) ? OpCode::Mul : op.code(), result.dtype);
  const Activation activation = op.get(attr::activation);
  if (rule == QuantizationRule::None || result.dtype == DType::UInt8 ||
      (activation != Activation::None && !as_operator(activation))) {
    return decline("it has no kernel for this type");
  }
  std::vector<Tensor> operands = op.inputs();
  for (const int index : data) {
    operands[index] = integer_operand(op.input(index), result.dtype);
    if (!operands[index]) return decline("an operand is not quantised in the result's type");
    if (result.dtype == DType::Int16 && operands[index].quantization().zero_point() != 0)
      return decline("an int16 operand has a zero point");
  }
  if (const auto reason = layout ? weighted_operands(op, operands) : std::nullopt) return decline(*reason);
  if (!accepts_scales(op, rule, operands, result)) return decline("its integer kernel does not take these scales");

  if (op.is(OpCode::Neg)) operands.push_back(integer_operand(rewriter.scalar(-1), result.dtype));
  const Tensor fused =
      rewriter.op(op.is(OpCode::Neg) ? OpCode::Mul : op.code(), operands, op.attributes(), quantize.output().type());
  set_integer_options(fused.producer());
  return rewriter.replace(quantize, fused);
}

}  // namespace

Rewrite fuse_quantized_operator() {
  return {"fuse-quantized-operator",
          "DEQUANTIZE, a float operator and QUANTIZE become the integer operator",
          {OpCode::Quantize},
          fuse};
}

}  // namespace tflpipe::quantizer
