// Constants in the plain form that every runtime reads.

#include <algorithm>
#include <utility>

#include "ops/definition.h"
#include "targets/operands.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/facts.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {
namespace {

// Folding may unpack weights, but should not turn a few bytes into a huge tensor.
constexpr std::int64_t free_folded_bytes = 1 << 20;
constexpr std::int64_t most_folded_growth = 16;

Values fold_constants(Op op, const Builder& builder, const Limits&) {
  std::int64_t allowed_bytes = free_folded_bytes;
  for (const Tensor input : op.inputs()) {
    if (input && !input.is_constant()) return {};
    if (input) allowed_bytes += most_folded_growth * input.type().byte_size();
  }
  const auto too_large = [&](Tensor output) { return output.type().byte_size() > allowed_bytes; };
  if (op.has_effects() || !op.subgraphs().empty() || std::ranges::any_of(op.outputs(), too_large)) return {};
  Values values;
  try {
    for (const Array& value : evaluate(op)) {
      values.push_back(builder.constant(value, op.output(static_cast<int>(values.size())).quantization()));
    }
  } catch (const ModelError&) {
    return {};
  }
  return values;
}

Values densify_weights(Op op, const Builder& builder, const Limits&) {
  if (op.is(OpCode::Densify)) return {};
  std::vector<Tensor> inputs = op.inputs();
  for (Tensor& input : inputs) {
    if (input.is_constant() && input.is_sparse()) input = builder.constant(input.value(), input.quantization());
  }
  return inputs == op.inputs() ? Values() : builder.copy(op, inputs).outputs();
}

Values widen_weights(Op op, const Builder& builder, const Limits&) {
  if (!weights_of(op)) return {};
  const bool is_float_layer = activations_of(op).dtype() == DType::Float32;
  std::vector<Tensor> inputs = op.inputs();
  for (Tensor& input : inputs) {
    const Tensor stored = input ? lowering::constant_behind(input) : Tensor();
    if (!stored) continue;
    const bool is_narrow = input.dtype() == DType::Int4 || input.dtype() == DType::Int2;
    if (is_float_layer && stored.dtype() == DType::Float16) {
      input = builder.constant(stored.real_value());
    } else if (is_narrow && !is_float_layer && input == stored && !input.block_quantization()) {
      input =
          builder.constant(Array::from_ints(DType::Int8, input.shape(), input.value().to_ints()), input.quantization());
    }
  }
  return inputs == op.inputs() ? Values() : builder.copy(op, inputs).outputs();
}

Values dequantize_weights(Op op, const Builder& builder, const Limits&) {
  const bool looks_up = op.is(OpCode::EmbeddingLookup) && op.output().dtype() == DType::Float32;
  if (!is_hybrid(op) && !looks_up) return {};
  std::vector<Tensor> inputs = op.inputs();
  for (const int index : data_inputs(op)) {
    const Tensor weights = lowering::kernel_weights(op, index);
    const bool packed = weights.type().is_quantized() || weights.block_quantization();
    if (packed && weights.is_constant()) inputs[index] = builder.constant(weights.real_value());
  }
  if (inputs == op.inputs()) return {};
  return builder.copy(op, inputs, Attributes(op.attributes()).set(attr::asymmetric_quantize_inputs, false)).outputs();
}

Values narrow_constant_indices(Op op, const Builder& builder, const Limits&) {
  std::vector<Tensor> inputs = op.inputs();
  for (const int index : int64_index_inputs(op)) {
    const auto values = constant_ints(inputs[index]);
    if (!values || !std::ranges::all_of(*values, [](std::int64_t value) { return std::in_range<std::int32_t>(value); }))
      return {};
    inputs[index] = builder.constant(Array::from_ints(DType::Int32, inputs[index].shape(), *values));
  }
  return inputs == op.inputs() ? Values() : builder.copy(op, inputs).outputs();
}

Values add_zero_bias(Op op, const Builder& builder, const Limits&) {
  const WeightLayout layout = *weight_layout(op.code());
  const Tensor data = op.input(layout.data);
  const Tensor weights = op.input(layout.weights);
  if (op.input(layout.bias) || !data || !weights) return {};
  const bool wide = data.dtype() == DType::Int16 && op.get(attr::quantized_bias_type) != DType::Int32;
  std::vector<Tensor> inputs = op.inputs();
  inputs.resize(std::max<std::size_t>(inputs.size(), layout.bias + 1));
  inputs[layout.bias] = lowering::zero_bias(builder, data, weights, weights.shape()[layout.output_channel_axis],
                                            wide ? DType::Int64 : DType::Int32);
  return builder.copy(op, inputs).outputs();
}

Values lower_version(Op op, const Builder& builder, const Limits&) {
  if (op.is(OpCode::Custom) || operator_version(op) <= required_version(op)) return {};
  const Op copy = builder.copy(op, op.inputs());
  copy.set_version(required_version(copy));
  return copy.outputs();
}

}  // namespace

Tensor picked_channels(const Builder& builder, Tensor constant, int axis, const std::vector<std::int64_t>& channels) {
  Quantization quantization = constant.quantization();
  // Converters give a bias the axis of its weights.
  if (quantization.is_per_axis() && (quantization.axis == axis || constant.shape().rank() == 1)) {
    quantization = {{}, {}, axis};
    for (const std::int64_t channel : channels) {
      quantization.scales.push_back(constant.quantization().scale(channel));
      quantization.zero_points.push_back(constant.quantization().zero_point(channel));
    }
  }
  return builder.constant(constant.value().gathered(axis, channels), quantization);
}

std::vector<OpCode> weighted_codes() {
  return codes_where(
      [](const OpDefinition& definition) { return definition.quantized.rule == QuantizationRule::Weighted; });
}

std::vector<Lowering> weight_lowerings() {
  return {
      {"lower-version", "Declare the lowest version that an operator needs", {}, lower_version},
      {"fold-constants",
       "Work out an operator on constants, such as the DEQUANTIZE of float16 weights",
       {},
       fold_constants},
      {"densify-weights", "Store sparse weights densely", {}, densify_weights},
      {"widen-weights", "Store int4 weights as int8, and float16 ones as float32", {}, widen_weights},
      {"narrow-constant-indices", "Store int64 indices, axes and amounts as int32", {}, narrow_constant_indices},
      {"add-zero-bias", "Give a layer with no bias one of zeros", weighted_codes(), add_zero_bias},
      {"dequantize-weights",
       "Run a dynamic-range layer in float32, which no longer rounds its activations",
       {},
       dequantize_weights,
       Lowering::Needs::Nothing,
       true},
  };
}

}  // namespace tflpipe::targets
