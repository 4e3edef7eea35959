#include "state.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/definition.h"
#include "ops/variable_tensors.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"

namespace tflpipe::onnx {
namespace {

[[noreturn]] void refuse(Op op, std::string_view limit) { lowering::refuse("ONNX", op, limit); }

// LiteRT resizes only a result that is stored as a scalar. Any other keeps its present sizes.
void settle_shape(Tensor read, const Variable& variable) {
  read.set_shape(read.shape().rank() == 0 ? variable.shape : read.shape().fixed());
}

}  // namespace

bool is_lstm(Op op) {
  return op.is_any({OpCode::Lstm, OpCode::UnidirectionalSequenceLstm, OpCode::BidirectionalSequenceLstm});
}

State::State(Graph main) : main_(main) {
  visit(main);
  initialize_resources();
  for (const auto& [key, variable] : named_) {
    const Tensor tensor = main.model().graph(key.first).tensor(key.second);
    if (tensor.is_variable()) continue;
    if (tensor.graph() == main && tensor.is_graph_output()) {
      throw ModelError(fmt::format("an ONNX model cannot give a handle, such as {}", describe(tensor)));
    }
    tensor.set_type({DType::Int32});
    for (const Use& use : tensor.uses()) {
      if (use.op.is(OpCode::ReadVariable)) settle_shape(use.op.output(), *variable);
    }
  }
}

std::vector<Variable*> State::written_by(Op op) {
  std::vector<Variable*> written;
  for (Variable& variable : variables_) {
    const auto writes = [&](Graph graph) { return written_.at(graph.id()).contains(&variable); };
    if (std::ranges::any_of(op.subgraphs(), writes)) written.push_back(&variable);
  }
  return written;
}

void State::visit(Graph graph) {
  if (!written_.try_emplace(graph.id()).second) return;
  for (const Op op : graph.ops()) {
    visit_variable_tensors(op);
    if (op.is(OpCode::CallOnce)) {
      if (graph != main_ || has_access_) refuse(op, "it must be in the main graph, before any use of a variable");
      initializers_.push_back(op);
    } else if (op.is(OpCode::VarHandle) && op.output()) {
      Resource& resource = resources_[{op.get(attr::container), op.get(attr::shared_name)}];
      if (resource.variable == nullptr) {
        variables_.push_back({fmt::format("variable '{}'", printable(op.get(attr::shared_name)))});
        resource = {&variables_.back(), op};
      }
      named_[key_of(op.output())] = resource.variable;
    } else if (op.is_any({OpCode::ReadVariable, OpCode::AssignVariable})) {
      visit_access(op);
    } else if (op.is_any({OpCode::If, OpCode::While, OpCode::StablehloComposite})) {
      visit_call(op);
    }
  }
  for (const Tensor tensor : graph.tensors()) {
    if (!tensor.is_variable()) continue;
    if (tensor.is_graph_input()) {
      throw ModelError(fmt::format("ONNX cannot keep {} as state, since it is an input too", describe(tensor)));
    }
    variable_tensor(tensor);
  }
}

Variable& State::variable_tensor(Tensor tensor) {
  Variable*& variable = named_[key_of(tensor)];
  if (variable == nullptr) {
    variable = &variables_.emplace_back(
        Variable{describe(tensor), tensor.dtype(), tensor.shape().fixed(), reset_value(tensor)});
  }
  return *variable;
}

void State::visit_variable_tensors(Op op) {
  const auto note = [&](Tensor tensor, bool is_written) {
    if (!tensor.is_variable()) return;
    variable_tensor(tensor).is_written |= is_written;
    if (is_written && op.graph() != main_) {
      refuse(op, fmt::format("runtimes differ on how long {} lasts inside a subgraph", describe(tensor)));
    }
  };
  for (const Tensor input : op.inputs()) note(input, has_property(op, Property::Recurrent));
  for (const Tensor output : op.outputs()) note(output, true);
}

void State::visit_access(Op op) {
  has_access_ = true;
  const Tensor handle = op.input(0);
  if (!handle || handle.is_variable() || !named_.contains(key_of(handle)))
    refuse(op, "its handle must come from a VAR_HANDLE");
  if (!(op.is(OpCode::ReadVariable) ? op.output() : op.input(1))) refuse(op, "it has no value");
  Variable& variable = (*this)[handle];
  if (op.is(OpCode::AssignVariable)) {
    variable.is_written = true;
    written_[op.graph().id()].insert(&variable);
    return;
  }
  if (variable.shape.has_rank()) return;
  variable.dtype = op.output().dtype();
  variable.shape = Shape::of(op.output().shape().sizes());
  std::ranges::find(resources_, &variable, [](const auto& entry) { return entry.second.variable; })->second.read = op;
}

void State::pass_handle(Op call, Tensor from, Tensor to) {
  if (!from || from.is_variable() || !named_.contains(key_of(from))) return;
  Variable* const variable = &(*this)[from];
  if (named_.try_emplace(key_of(to), variable).first->second != variable) {
    refuse(call, fmt::format("{} must always be the handle of one variable", describe(to)));
  }
}

void State::visit_call(Op op) {
  const auto pass = [&](std::span<const Tensor> from, std::span<const Tensor> to) {
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) pass_handle(op, from[i], to[i]);
  };
  std::vector<Tensor> arguments = op.inputs();
  if (op.is(OpCode::If) && !arguments.empty()) arguments.erase(arguments.begin());
  for (const Graph callee : op.subgraphs()) {
    pass(arguments, callee.inputs());
    visit(callee);
    pass(callee.outputs(), op.outputs());
    if (op.is(OpCode::While)) pass(callee.outputs(), callee.inputs());
    const std::set<const Variable*> written = written_.at(callee.id());
    written_[op.graph().id()].insert(written.begin(), written.end());
  }
}

void State::initialize_resources() {
  if (resources_.empty()) return;
  Evaluator evaluator(main_.model());
  for (const Op op : initializers_) evaluator.run(op, {});
  for (const auto& [name, resource] : resources_) {
    if (!resource.read) continue;
    const std::vector<Array> handle = evaluator.run(resource.handle, {});
    try {
      resource.variable->initial = evaluator.run(resource.read, handle).at(0);
      resource.variable->shape = resource.variable->initial.shape();
    } catch (const ModelError&) {
      // CALL_ONCE left it alone. A read that comes before an assignment is refused when it is converted.
      continue;
    }
  }
}

}  // namespace tflpipe::onnx
