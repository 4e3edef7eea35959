#include "verify/promises.h"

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

Tensor Promises::original(Tensor tensor) const {
  const auto related = relations_.find(tensor);
  if (related == relations_.end()) return change_.before().counterpart(tensor);
  const Graph graph = change_.before().graph(related->second->original_graph);
  return graph ? graph.tensor(related->second->original) : Tensor{};
}

std::function<Array(const Array&)> Promises::conversion(Tensor tensor) const {
  if (is_related(tensor)) return relations_.at(tensor)->convert;
  return [](const Array& value) { return value; };
}

std::pair<Array, TensorType> Promises::promised(Tensor tensor, const Trial& trial) const {
  const Tensor old = original(tensor);
  const Array value = old ? held_value(old, trial) : Array{};
  if (!value) return {};
  return is_related(tensor) ? std::pair(conversion(tensor)(value), tensor.type()) : std::pair(value, old.type());
}

}  // namespace tflpipe
