#include "true_shapes.h"

#include <algorithm>
#include <map>
#include <string>

#include "ops/definition.h"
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

// Nothing if the handle comes from another graph.
std::optional<std::string> variable_of(Op access) {
  const Op handle = access.input(0).producer();
  return handle.is(OpCode::VarHandle) ? std::optional(handle.get(attr::shared_name)) : std::nullopt;
}

// By induction: if the reads so far had their stored shapes, so has each value that is then assigned.
bool variables_keep_shapes(const Model& model, const std::vector<Op>& reads) {
  std::map<std::optional<std::string>, Shape> read_as;
  for (const Op read : reads) {
    const Shape& shape = read.output().shape();
    if (read_as.try_emplace(variable_of(read), shape).first->second != shape) return false;
  }
  if (read_as.contains(std::nullopt)) return false;
  return std::ranges::all_of(model.graphs(), [&](Graph graph) {
    const std::vector<InferredTensor> inferred = infer_what_can_be(graph);
    return std::ranges::all_of(graph.ops(), [&](Op op) {
      if (!op.is(OpCode::AssignVariable)) return true;
      if (!op.input(1) || !variable_of(op)) return false;
      const auto read = read_as.find(variable_of(op));
      return read == read_as.end() ||
             conforms(inferred[op.input(1).id()].shape.value_or(Shape::unranked()), read->second);
    });
  });
}

}  // namespace

UnprovenVariableShapes::UnprovenVariableShapes(const Model& model) {
  std::vector<Op> reads;
  for (const Graph graph : model.graphs()) {
    for (int id = 0; id < graph.op_id_limit(); ++id) {
      if (const Op op = graph.op(id); op.is(OpCode::ReadVariable) && op.output()) reads.push_back(op);
    }
  }
  if (reads.empty() || variables_keep_shapes(model, reads)) return;
  for (const Op read : reads) {
    stored_.emplace_back(read.output(), read.output().shape());
    read.output().set_shape(Shape::unranked());
  }
}

void UnprovenVariableShapes::restore() const {
  for (const auto& [tensor, shape] : stored_) {
    if (tensor.exists()) tensor.set_shape(shape);
  }
}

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
  // Without a shape rule, there is no telling what it passes.
  if (find_definition(caller.code()) == nullptr) return false;
  std::vector<Tensor> arguments;
  for (const int index : data_inputs(caller)) arguments.push_back(caller.input(index));

  const auto accepts_arguments = [&](Graph callee) {
    return std::ranges::equal(arguments, callee.inputs(),
                              [](Tensor argument, Tensor input) { return conforms(argument.shape(), input.shape()); });
  };
  if (!std::ranges::all_of(caller.subgraphs(), accepts_arguments)) return false;
  if (!caller.is(OpCode::While)) return true;
  const Graph body = caller.subgraph(attr::body_subgraph);
  return loop_keeps_shapes(body) &&
         std::ranges::equal(body.inputs(), caller.subgraph(attr::cond_subgraph).inputs(),
                            [](Tensor carried, Tensor tested) { return conforms(carried.shape(), tested.shape()); });
}

}  // namespace tflpipe::optimize
