// What each operator is like, from its definition.

#include "tflpipe/facts.h"

#include <algorithm>

#include "ops/definition.h"

namespace tflpipe {
namespace {

bool has_scales_along_an_axis(Tensor tensor) {
  return tensor && (tensor.quantization().is_per_axis() || tensor.block_quantization());
}

bool keeps_encoding(Op op) {
  return std::ranges::all_of(data_inputs(op),
                             [&](int index) { return op.input(index).type().same_encoding(op.output().type()); });
}

/// Some traits hold for an operator only with certain types or options.
bool operands_allow(Op op, Trait trait) {
  switch (trait) {
    case Trait::Elementwise:
    case Trait::Broadcasts:
      // SELECT may also choose whole rows by a vector.
      if (op.is(OpCode::Select) && op.input(0).shape().rank() != op.output().shape().rank()) return false;
      return std::ranges::none_of(op.inputs(), has_scales_along_an_axis) && !has_scales_along_an_axis(op.output());
    case Trait::MovesData: return op.get(attr::activation) == Activation::None && keeps_encoding(op);
    // The kernels for plain integers differ in whether they clamp.
    case Trait::FusesActivation: return is_float(op.output().dtype()) || op.output().type().is_quantized();
    case Trait::InPlace: return bit_width(op.input(0).dtype()) == bit_width(op.output().dtype());
    default: return true;
  }
}

}  // namespace

bool has_trait(OpCode code, Trait trait) { return definition_of(code).traits.contains(trait); }

bool has_trait(Op op, Trait trait) {
  if (!op || !op.input(0) || !op.output()) return false;
  if (op.is(OpCode::LeakyRelu) && trait == Trait::Monotonic) return op.get(attr::alpha) >= 0;
  return has_trait(op.code(), trait) && operands_allow(op, trait);
}

std::vector<int> data_inputs(Op op) {
  const Data data = definition_of(op.code()).data;
  std::vector<int> indices;
  for (int index = 0; index < op.input_count(); ++index) {
    if (op.input(index) && (index >= data.all_from || data.inputs.contains(index))) indices.push_back(index);
  }
  return indices;
}

std::optional<Activation> as_activation(OpCode code) {
  switch (code) {
    case OpCode::Relu: return Activation::Relu;
    case OpCode::Relu6: return Activation::Relu6;
    case OpCode::ReluN1To1: return Activation::ReluN1To1;
    default: return std::nullopt;
  }
}

std::optional<OpCode> as_operator(Activation activation) {
  for (const OpCode code : {OpCode::Relu, OpCode::Relu6, OpCode::ReluN1To1}) {
    if (as_activation(code) == activation) return code;
  }
  return std::nullopt;
}

std::optional<WeightLayout> weight_layout(OpCode code) { return definition_of(code).weights; }

QuantizationRule quantization_rule(OpCode code, DType dtype) {
  const Quantized& quantized = definition_of(code).quantized;
  return quantized.types.contains(dtype) ? quantized.rule : QuantizationRule::None;
}

std::optional<Quantization> fixed_output_quantization(OpCode code, DType dtype) {
  if (quantization_rule(code, dtype) != QuantizationRule::FixedOutput) return std::nullopt;
  if (dtype == DType::Int16) return Quantization::per_tensor(1.0F / 32768, 0);
  const Quantized& quantized = definition_of(code).quantized;
  return Quantization::per_tensor(quantized.output_scale, range_of(dtype).min + quantized.output_zero_point);
}

}  // namespace tflpipe
