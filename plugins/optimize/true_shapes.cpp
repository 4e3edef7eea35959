#include "true_shapes.h"

#include <algorithm>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::optimize {
namespace {

// A graph that inference rejects may still run somewhere, as with a vendor's kernels, so nothing is known of it.
std::vector<InferredTensor> infer_what_can_be(Graph graph) {
  try {
    return infer_shapes(graph);
  } catch (const ModelError&) {
    return std::vector<InferredTensor>(graph.tensor_id_limit());
  }
}

bool conforms(const Shape& actual, const Shape& declared) {
  if (!declared.has_rank()) return true;
  return actual.has_rank() && std::ranges::equal(actual.dims(), declared.dims(), [](Dim given, Dim wanted) {
           return wanted.dynamic || given == wanted;
         });
}

bool loop_keeps_shapes(Graph body) {
  const std::vector<InferredTensor> inferred = infer_what_can_be(body);
  return std::ranges::equal(body.outputs(), body.inputs(), [&](Tensor output, Tensor input) {
    return conforms(inferred[output.id()].shape.value_or(Shape::unranked()), input.shape());
  });
}

}  // namespace

TrueShapes::TrueShapes(Graph graph, bool inputs_hold) : graph_(graph) {
  if (!inputs_hold) {
    for (const Tensor input : graph.inputs()) {
      if (!input.is_constant()) set(input, Shape::unranked());
    }
  }
  infer();
}

bool TrueShapes::refresh() { return !is_static_ && infer(); }

bool TrueShapes::infer() {
  const std::vector<InferredTensor> inferred = infer_what_can_be(graph_);
  const Shape unknown = Shape::unranked();
  bool has_changed = false;
  is_static_ = true;
  for (const Op op : graph_.ops()) {
    for (int i = 0; i < op.output_count(); ++i) {
      const Tensor result = op.output(i);
      if (!result || result.is_variable() || result.is_constant()) continue;
      const std::optional<Shape>& shape = inferred[result.id()].shape;
      has_changed |= set(result, shape ? *shape : unknown);
      is_static_ = is_static_ && result.shape().is_static();
    }
  }
  return has_changed;
}

bool TrueShapes::set(Tensor tensor, const Shape& shape) {
  if (tensor.shape() == shape) return false;
  stored_.try_emplace(tensor.id(), tensor.shape());
  tensor.set_shape(shape);
  return true;
}

void TrueShapes::restore() {
  for (const auto& [id, shape] : stored_) {
    if (const Tensor tensor = graph_.tensor(id)) tensor.set_shape(shape);
  }
  stored_.clear();
}

bool keeps_to_declared_shapes(Op caller) {
  std::vector<Tensor> arguments = caller.inputs();
  if (caller.is(OpCode::If) && !arguments.empty()) arguments.erase(arguments.begin());
  else if (!caller.is_any({OpCode::While, OpCode::CallOnce, OpCode::StablehloComposite})) return false;

  const auto accepts_arguments = [&](Graph callee) {
    return std::ranges::equal(arguments, callee.inputs(), [](Tensor argument, Tensor input) {
      return argument && conforms(argument.shape(), input.shape());
    });
  };
  if (!std::ranges::all_of(caller.subgraphs(), accepts_arguments)) return false;
  if (!caller.is(OpCode::While)) return true;
  const Graph body = caller.subgraph(attr::body_subgraph);
  return loop_keeps_shapes(body) &&
         std::ranges::equal(body.inputs(), caller.subgraph(attr::cond_subgraph).inputs(),
                            [](Tensor carried, Tensor tested) { return conforms(carried.shape(), tested.shape()); });
}

}  // namespace tflpipe::optimize
