// The invariants that edits cannot keep one at a time, and that must hold between passes.

#include <fmt/core.h>

#include <algorithm>

#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe {

using detail::Access;

namespace {

constexpr int max_call_depth = 64;

void check_scales(Tensor tensor) {
  const Quantization& quantization = tensor.quantization();
  const Shape& shape = tensor.shape();
  if (!quantization.is_per_axis()) return;
  const std::int64_t count = std::ssize(quantization.scales);
  if (quantization.axis < 0 || quantization.axis >= shape.rank() || shape[quantization.axis] != count) {
    throw Error(fmt::format("{} has {} scales along axis {}, but the shape {}", describe(tensor), count,
                            quantization.axis, to_string(shape)));
  }
  if (quantization.zero_points.size() > 1 && std::ssize(quantization.zero_points) != count) {
    throw Error(
        fmt::format("{} has {} scales but {} zero points", describe(tensor), count, quantization.zero_points.size()));
  }
}

void check_tensor(Tensor tensor) {
  const detail::TensorData& data = Access::data(tensor);
  if (tensor.producer() && tensor.is_graph_input() && !data.variable) {
    throw Error(
        fmt::format("{} is a graph input, yet a {} writes it", describe(tensor), printable(tensor.producer().kind())));
  }
  const bool has_value = tensor.producer() || tensor.is_graph_input() || data.constant || data.variable || data.unfed;
  if (!has_value && !data.reads.empty()) {
    throw Error(
        fmt::format("{} is read by {}, but nothing gives it a value", describe(tensor), describe(tensor.uses()[0].op)));
  }
  if (!has_value && tensor.is_graph_output())
    throw Error(describe(tensor) + " is a graph output, but nothing gives it a value");
  if (tensor.is_constant() && !tensor.is_sparse() && std::ssize(data.data.span()) < data.type.byte_size()) {
    throw Error(fmt::format("{} is {} and needs {} bytes, but has {}", describe(tensor),
                            to_string(TensorType{tensor.dtype(), tensor.shape()}), data.type.byte_size(),
                            data.data.size()));
  }
  check_scales(tensor);
}

// The depth of calls below a graph. `depths` holds those already known, and -1 for a graph that is being visited.
int call_depth(Graph graph, std::map<int, int>& depths, int level) {
  if (level > max_call_depth) throw Error(fmt::format("subgraphs are nested more than {} deep", max_call_depth));
  if (const auto [known, is_new] = depths.emplace(graph.id(), -1); !is_new) {
    if (known->second < 0) throw Error(fmt::format("subgraph {} runs itself", graph.id()));
    return known->second;
  }
  int depth = 0;
  for (const Op op : graph.ops()) {
    for (const Graph callee : op.subgraphs()) {
      if (!callee) throw Error(describe(op) + " runs a subgraph that does not exist");
      depth = std::max(depth, 1 + call_depth(callee, depths, level + 1));
    }
  }
  if (depth > max_call_depth) throw Error(fmt::format("subgraphs are nested more than {} deep", max_call_depth));
  return depths[graph.id()] = depth;
}

}  // namespace

void Model::check() const {
  std::map<int, int> depths;
  for (const Graph graph : graphs()) {
    std::ranges::for_each(graph.tensors(), check_tensor);
    call_depth(graph, depths, 0);
  }
  for (const Signature& signature : signatures()) {
    for (const Signature::Entry& entry : signature.inputs) {
      if (entry.tensor.exists() && entry.tensor.is_graph_input()) continue;
      throw Error(fmt::format("the input '{}' of signature '{}' is not an input of its graph", printable(entry.name),
                              printable(signature.key)));
    }
  }
}

}  // namespace tflpipe
