#include "pipeline/malformed.h"

#include <fmt/core.h>

#include "eval/prepared_op.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

void check_operands(Op op) {
  try {
    const eval::PreparedOp prepared(op);
  } catch (const NoKernelError&) {
    // A runtime may have the kernel that the evaluator lacks.
    return;
  }
}

void check_stored_shape(Tensor result, const std::optional<Shape>& real) {
  if (!real || !real->is_static() || !result.shape().is_static() || *real == result.shape()) return;
  throw ModelError(fmt::format("its result is stored as {}, but is {}", to_string(result.shape()), to_string(*real)));
}

void check_graph(Graph graph) {
  const std::vector<InferredTensor> inferred = infer_shapes(graph);
  for (const Op op : graph.ops()) {
    try {
      check_operands(op);
      for (const Tensor result : op.outputs()) {
        if (result) check_stored_shape(result, inferred[result.id()].shape);
      }
    } catch (const ModelError& error) {
      throw ModelError(fmt::format("{}: {}", describe(op), error.what()));
    }
  }
}

}  // namespace

std::optional<std::string> find_malformed_operator(const Model& model) {
  try {
    for (const Graph graph : model.graphs()) check_graph(graph);
    return std::nullopt;
  } catch (const ModelError& error) {
    return error.what();
  }
}

}  // namespace tflpipe
