#include "targets/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/definition.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::lowering {

void refuse(std::string_view target, Op op, std::string_view limit) {
  throw ModelError(fmt::format("{} cannot run {}: {}", target, describe(op), limit));
}

Tensor constant_behind(Tensor tensor) {
  while (has_property(tensor.producer(), Property::ExpandsWeights)) tensor = tensor.producer().input(0);
  return tensor.is_constant() ? tensor : Tensor();
}

Tensor kernel_weights(Op op, int index) {
  const Tensor weights = op.input(index);
  if (!weights.is_constant() || !weights.type().is_quantized() || bit_width(weights.dtype()) > 8) return weights;
  Quantization symmetric = weights.quantization();
  std::ranges::fill(symmetric.zero_points, 0);
  const DType dtype = weights.dtype() == DType::UInt8 ? DType::Int8 : weights.dtype();
  if (weights.dtype() == dtype && symmetric == weights.quantization()) return weights;
  const bool is_dynamic_range =
      op.output() && is_float(op.output().dtype()) && (op.is(OpCode::EmbeddingLookup) || macs(op) > 0);
  if (!is_dynamic_range) return weights;
  return op.graph().add_constant({dtype, weights.shape(), weights.value().bytes()}, symmetric, weights.name());
}

Tensor zero_bias(const Builder& builder, Tensor data, Tensor weights, std::int64_t channels, DType integer_type,
                 const std::string& name) {
  if (!data.type().is_quantized())
    return builder.graph().add_constant(Array::zeros(DType::Float32, {channels}), {}, name);
  Quantization products{.scales = weights.quantization().scales, .zero_points = {}};
  for (float& scale : products.scales) scale *= data.quantization().scale();
  products.zero_points.resize(products.scales.size());
  return builder.graph().add_constant(Array::zeros(integer_type, {channels}), products, name);
}

Shape all_dynamic(const Shape& shape) {
  std::vector<Dim> dims = shape.dims();
  for (Dim& dim : dims) dim.dynamic = true;
  return shape.has_rank() ? Shape(std::move(dims)) : shape;
}

bool is_well_formed(Op op) {
  const auto agree = [](const Shape& shape, Tensor result) {
    return result && (!shape.is_static() || !result.shape().is_static() || shape == result.shape());
  };
  try {
    const auto shapes = output_shapes(op);
    return !shapes || std::ranges::equal(*shapes, op.outputs(), agree);
  } catch (const ModelError&) {
    return false;
  }
}

Model model_to_export(PassContext& context) {
  Model model = context.model();
  for (const Signature& signature : model.signatures()) {
    if (signature.graph == model.main()) continue;
    context.warn(fmt::format("only the main graph is exported; signature '{}' is left out", printable(signature.key)));
  }
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) {
      for (const int index : data_inputs(op)) op.set_input(index, kernel_weights(op, index));
    }
  }
  return model;
}

}  // namespace tflpipe::lowering
