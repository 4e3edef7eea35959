#include "transform/narrow_indices.h"

#include <algorithm>

#include "ops/definition.h"
#include "tflpipe/facts.h"

namespace tflpipe::targets {
namespace {

bool wants_int32(Op op, const Target& target) {
  if (!is_integer(op.get(attr::output_type)) || !op.output() || op.output().dtype() != DType::Int64) return false;
  const Limits* limits = target.limits_for(op);
  return limits != nullptr && !limits->types.empty() &&
         std::ranges::all_of(limits->types, [](const TypePattern& pattern) { return pattern.output == DType::Int32; });
}

bool takes_either_width(const Use& use) {
  return use.op.is(OpCode::Cast) || definition_of(use.op.code()).index_input == use.index;
}

/// The tensor and its reshaped forms; nothing if some reader needs int64.
std::vector<Tensor> followers_of(Tensor indices) {
  std::vector<Tensor> tensors{indices};
  for (std::size_t next = 0; next < tensors.size(); ++next) {
    for (const Use& use : tensors[next].uses()) {
      if (has_trait(use.op, Trait::Reshapes) && use.index == 0 && use.op.output()) tensors.push_back(use.op.output());
      else if (!takes_either_width(use)) return {};
    }
  }
  // The operator that runs a subgraph has the types of its results.
  const bool is_called = indices.graph() != indices.graph().model().main();
  return is_called && std::ranges::any_of(tensors, &Tensor::is_graph_output) ? std::vector<Tensor>() : tensors;
}

}  // namespace

int narrow_indices(Graph graph, const Target& target) {
  int changes = 0;
  for (const Op op : graph.ops()) {
    const std::vector<Tensor> tensors = wants_int32(op, target) ? followers_of(op.output()) : std::vector<Tensor>();
    if (tensors.empty()) continue;
    op.set(attr::output_type, DType::Int32);
    for (const Tensor tensor : tensors) {
      tensor.set_type({DType::Int32, tensor.shape()});
      for (const Use& use : tensor.uses()) {
        if (use.op.get(attr::in_data_type) == DType::Int64) use.op.set(attr::in_data_type, DType::Int32);
      }
    }
    ++changes;
  }
  return changes;
}

}  // namespace tflpipe::targets
