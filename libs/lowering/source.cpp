#include "lowering/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::lowering {

void refuse(std::string_view target, Op op, std::string_view limit) {
  throw ModelError(fmt::format("{} cannot run {}: {}", target, describe(op), limit));
}

Tensor constant_behind(Tensor tensor) {
  while (tensor.producer().is_any({OpCode::Dequantize, OpCode::Densify})) tensor = tensor.producer().input(0);
  return tensor.is_constant() ? tensor : Tensor();
}

void require_fixed_sizes(Graph graph, std::string_view target) {
  for (const Tensor input : graph.inputs()) {
    const Shape& shape = input.shape();
    if (shape.has_rank() && (shape.rank() == 0 || shape.without(0).is_static())) continue;
    throw ModelError(fmt::format("{} needs fixed shapes, but input {} is {}; give its size with --set shapes=...",
                                 target, describe(input), to_string(shape)));
  }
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

void warn_of_other_signatures(PassContext& context) {
  const Model& model = context.model();
  for (const Signature& signature : model.signatures()) {
    if (signature.graph == model.main()) continue;
    context.warn(fmt::format("only the main graph is exported; signature '{}' is left out", printable(signature.key)));
  }
}

}  // namespace tflpipe::lowering
