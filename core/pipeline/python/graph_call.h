#pragma once

// Python holds no pointer into a model. It names a graph, tensor or operator by its id, which is looked up at each use.

#include <map>
#include <string_view>

#include "pipeline/python/message.h"
#include "tflpipe/pass.h"

namespace tflpipe::python {

/// A constant that gets new values is a new tensor, as verification demands, but Python goes on using its first id.
struct Successions {
  /// Each by the ids of a graph and a tensor.
  std::map<std::pair<int, int>, int> latest;
  std::map<std::pair<int, int>, int> first;
};

/// One request about a model. Each lookup throws Error for what does not exist.
struct GraphCall {
  Model& model;
  Successions& successions;
  const Message& request;
  Message& reply;
  PassContext& context;
  /// If a rewrite is asking: the operator on offer, and its rewriter.
  Op offered{};
  const Rewriter* rewriter = nullptr;

  const Value& operator[](std::string_view key) const { return request[key]; }
  Graph graph() const;
  /// The tensor or operator that the request is about.
  Tensor tensor() const { return tensor(request["id"]); }
  Op op() const;
  /// Null for null.
  Tensor tensor(const Value& id) const;
  std::vector<Tensor> tensors(std::string_view key) const;

  Value id_of(Tensor tensor) const;
  Value ids_of(const std::vector<Tensor>& tensors) const;
};

/// By the name of the call.
using GraphCalls = std::map<std::string_view, Value (*)(const GraphCall&)>;

const GraphCalls& graph_questions();
/// They add what nothing uses yet.
const GraphCalls& graph_additions();
const GraphCalls& graph_edits();

/// `given` in the type of `tensor`. Throws UsageError if that would change what its elements mean.
Array in_type_of(Tensor tensor, const Array& given);
/// Real numbers in the type of `tensor`, with its scales.
Array encoded_for(Tensor tensor, const Array& reals);

}  // namespace tflpipe::python
