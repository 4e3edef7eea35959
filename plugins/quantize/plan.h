#pragma once

#include <algorithm>
#include <compare>
#include <map>
#include <set>

#include "tflpipe/model.h"
#include "verify/model_change.h"

namespace tflpipe::quantizer {

/// Names a tensor or an operator in every copy of its model.
template <class Handle>
struct Id {
  int graph = 0;
  int id = 0;

  Id(Handle handle) : graph(handle.graph().id()), id(handle.id()) {}
  auto operator<=>(const Id&) const = default;
};
using TensorId = Id<Tensor>;
using OpId = Id<Op>;

inline Op find_op(const Model& model, OpId op) { return model.graph(op.graph).op(op.id); }

/// The operators of all graphs.
inline std::vector<Op> all_ops(const Model& model) {
  std::vector<Op> ops;
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) ops.push_back(op);
  }
  return ops;
}

/// The inputs and outputs of the graphs that an application calls.
inline std::vector<Tensor> ports_of(const Model& model) {
  std::vector<Tensor> ports;
  for (const Graph graph : entry_graphs(model)) {
    std::ranges::copy(graph.inputs(), std::back_inserter(ports));
    std::ranges::copy(graph.outputs(), std::back_inserter(ports));
  }
  return ports;
}

inline bool is_float32(Tensor tensor) { return tensor && tensor.dtype() == DType::Float32; }

/// The operators to quantise, each with the type of its activations or, where those stay in float, of its weights.
/// Quantising edits an operator in place, so its id also finds it in the result.
using Plan = std::map<OpId, DType>;
using OpSet = std::set<OpId>;

}  // namespace tflpipe::quantizer
