#include "pipeline/promises.h"

#include <algorithm>

namespace tflpipe {

Promises::Promises(const ModelChange& change, const PassClaims& claims) : change_(change), claims_(claims) {
  for (const PassClaims::Relation& relation : claims.relations) {
    if (relation.replacement.exists()) relations_[relation.replacement] = &relation;
  }
}

bool Promises::has_example(Graph graph) const {
  return std::ranges::count(claims_.examples, graph, &PassClaims::Example::graph) > 0;
}

std::pair<Array, TensorType> Promises::promised(Tensor tensor, const Trial& trial) const {
  if (const auto related = relations_.find(tensor); related != relations_.end()) {
    const Graph graph = change_.before().graph(related->second->original_graph);
    const Tensor original = graph ? graph.tensor(related->second->original) : Tensor{};
    const Array value = original ? held_value(original, trial) : Array{};
    return {value ? related->second->convert(value) : value, tensor.type()};
  }
  const Tensor old = change_.before().counterpart(tensor);
  return old ? std::pair(held_value(old, trial), old.type()) : std::pair<Array, TensorType>{};
}

}  // namespace tflpipe
