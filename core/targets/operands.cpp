#include "targets/operands.h"

#include <algorithm>
#include <cmath>

#include "ops/definition.h"
#include "tflpipe/facts.h"

namespace tflpipe::targets {

Tensor activations_of(Op op) {
  if (const auto layout = weight_layout(op.code())) return op.input(layout->data);
  if (const std::vector<int> data = data_inputs(op); !data.empty()) return op.input(data.front());
  return op.input(0) ? op.input(0) : op.output();
}

Tensor weights_of(Op op) {
  const std::optional<int> index = definition_of(op.code()).weights_input;
  return index ? op.input(*index) : Tensor();
}

bool is_convolution(Op op) { return has_property(op, Property::TakesPictures) && weights_of(op) && !is_transposed(op); }

bool is_transposed(Op op) { return op && weight_layout(op.code()).value_or(WeightLayout()).data != 0; }

bool pads_with_value(Op op) {
  return op && definition_of(op.code()).axes.form == Axes::Margins && !has_trait(op.code(), Trait::MovesData);
}

bool splits(Op op) {
  // A join changes nothing with one part either, but all its inputs are data.
  const OpDefinition& definition = definition_of(op.code());
  return definition.no_op == NoOp::WithOnePart && definition.data.all_from > 0;
}

bool has_free_types(Op op) {
  return has_property(op, Property::Converts) || op.is(OpCode::Cast) || op.is(OpCode::Custom) ||
         !op.subgraphs().empty();
}

bool is_hybrid(Op op) {
  const Tensor activations = activations_of(op);
  const Tensor weights = weights_of(op);
  return activations && weights && is_float(activations.dtype()) && is_integer(weights.dtype());
}

bool has_plain_weights(Op op) {
  const Tensor weights = weights_of(op);
  return weights.is_constant() && !weights.block_quantization() && !is_hybrid(op);
}

bool has_unusual_result(Op op) {
  const Tensor activations = activations_of(op);
  const Tensor result = op.output();
  if (!result || !activations || !activations.type().is_quantized() || result.dtype() == activations.dtype())
    return false;
  return !has_free_types(op) && (weights_of(op) || result.type().is_quantized());
}

std::optional<Quantization> required_output_quantization(Op op) {
  const TensorType& result = op.output().type();
  if (!result.is_quantized() || activations_of(op).dtype() != result.dtype) return std::nullopt;
  return fixed_output_quantization(op.code(), result.dtype);
}

bool is_nearly(const Quantization& own, const Quantization& required) {
  return std::abs((own.scale() / required.scale()) - 1) < 1e-3 && own.zero_point() == required.zero_point();
}

std::int64_t group_count(Op op) {
  if (!op.is(OpCode::Conv2D) || !op.input(0) || !op.input(1)) return 1;
  const Shape& data = op.input(0).shape();
  const Shape& filter = op.input(1).shape();
  return data.rank() == 4 && filter.rank() == 4 && filter[3] > 0 ? data[3] / filter[3] : 1;
}

std::optional<int> depth_multiplier(Op op) {
  if (!op.is(OpCode::DepthwiseConv2D) || !op.input(0) || !op.input(1)) return std::nullopt;
  const Shape& data = op.input(0).shape();
  const Shape& filter = op.input(1).shape();
  if (data.rank() != 4 || filter.rank() != 4 || data[3] == 0) return std::nullopt;
  return static_cast<int>(filter[3] / data[3]);
}

std::vector<int> int64_index_inputs(Op op) {
  const std::vector<int> data = data_inputs(op);
  std::vector<int> positions;
  for (int index = 0; index < op.input_count(); ++index) {
    const Tensor input = op.input(index);
    if (input && input.dtype() == DType::Int64 && std::ranges::count(data, index) == 0) positions.push_back(index);
  }
  return positions;
}

std::vector<Tensor> tensors_of(Op op) {
  std::vector<Tensor> tensors = op.inputs();
  std::erase(tensors, Tensor());
  for (const Tensor output : op.outputs()) tensors.push_back(output);
  return tensors;
}

int output_index(Tensor result) {
  int index = 0;
  while (result.producer().output(index) != result) ++index;
  return index;
}

}  // namespace tflpipe::targets
