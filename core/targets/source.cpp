#include "targets/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/definition.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::lowering {
namespace {

/// Far past any microcontroller's memory. Rewrites build constants as large as a result.
constexpr ByteSize largest_result{256 << 20};

/// A dynamic batch counts as its present size.
void require_fixed_sizes(Graph graph, std::string_view target) {
  for (const Tensor input : graph.inputs()) {
    const Shape& shape = input.shape();
    if (shape.has_rank() && (shape.rank() == 0 || shape.without(0).is_static())) continue;
    throw ModelError(fmt::format("{} needs fixed shapes, but input {} is {}; give its size with --set shapes=...",
                                 target, describe(input), to_string(shape)));
  }
  for (const Op op : graph.ops()) {
    if (!op.output() || op.output().type().byte_size() <= largest_result.bytes) continue;
    refuse(target, op, fmt::format("its result takes more than {}", to_string(largest_result)));
  }
}

}  // namespace

void refuse(std::string_view target, Op op, std::string_view limit) {
  throw ModelError(fmt::format("{} cannot run {}: {}", target, describe(op), limit));
}

Tensor constant_behind(Tensor tensor) {
  while (has_property(tensor.producer(), Property::ExpandsWeights)) tensor = tensor.producer().input(0);
  return tensor.is_constant() ? tensor : Tensor();
}

Tensor kernel_weights(Op op, int index) {
  const Tensor weights = op.input(index);
  if (!weights.is_constant() || !weights.type().is_quantized() || bit_width(weights.dtype()) != 8) return weights;
  Quantization symmetric = weights.quantization();
  std::ranges::fill(symmetric.zero_points, 0);
  if (weights.dtype() == DType::Int8 && symmetric == weights.quantization()) return weights;
  const bool is_dynamic_range =
      op.output() && is_float(op.output().dtype()) && (op.is(OpCode::EmbeddingLookup) || macs(op) > 0);
  if (!is_dynamic_range) return weights;
  return op.graph().add_constant({DType::Int8, weights.shape(), weights.value().bytes()}, symmetric, weights.name());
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

void lower(PassContext& context, std::string_view target, std::vector<Rewrite> rewrites) {
  const Graph graph = context.model().main();
  require_fixed_sizes(graph, target);
  for (Rewrite& rewrite : rewrites) {
    rewrite.apply = [apply = rewrite.apply](Op op, Rewriter& rewriter) {
      return op.output_count() == 1 && is_well_formed(op) ? apply(op, rewriter) : no_match();
    };
  }
  context.apply(rewrites, graph);
}

std::vector<Op> fixed_shape_operators(Graph graph, std::string_view target) {
  require_fixed_sizes(graph, target);
  const std::vector<InferredTensor> inferred = infer_shapes(graph);

  std::vector<bool> needed(graph.tensor_id_limit());
  const auto is_needed = [&](Tensor tensor) { return needed[tensor.id()] && !constant_behind(tensor); };
  for (const Tensor output : graph.outputs()) needed[output.id()] = true;

  std::vector<Op> ops = graph.ops();
  std::vector<Op> kept;
  std::ranges::reverse(ops);
  for (const Op op : ops) {
    if (op.has_effects()) refuse(target, op, "it has no operators with state, subgraphs or custom code");
    if (std::ranges::none_of(op.outputs(), is_needed)) continue;
    for (const Tensor result : op.outputs()) {
      const auto& shape = inferred[result.id()].shape;
      if (!shape) refuse(target, op, "its result's shape is only known at run time");
      if (shape->fixed() != result.shape().fixed()) {
        refuse(target, op,
               fmt::format("its result is stored as {} but works out as {}; fix the inputs with --set shapes=...",
                           to_string(result.shape()), to_string(*shape)));
      }
    }
    for (const int index : data_inputs(op)) needed[op.input(index).id()] = true;
    kept.push_back(op);
  }
  std::ranges::reverse(kept);
  return kept;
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
