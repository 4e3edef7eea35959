#include <algorithm>
#include <functional>

#include "ops/families.h"

namespace tflpipe::onnx {
namespace {

/// LiteRT resizes a subgraph's inputs to what it is given, so a size that the two do not share is unknown.
bool loosen_inputs(Graph graph, const std::vector<Tensor>& arguments) {
  const std::vector<Tensor> parameters = graph.inputs();
  if (parameters.size() != arguments.size()) unsupported("its subgraph takes other inputs than it is given");
  bool changed = false;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    Shape shape = parameters[i].shape();
    const Shape& given = arguments[i].shape();
    if (given.rank() != shape.rank()) unsupported("the rank of a subgraph's input must be known and stay the same");
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (given.dim(axis) != shape.dim(axis)) shape = shape.with(axis, {shape[axis], true});
    }
    changed = changed || shape != parameters[i].shape();
    parameters[i].set_shape(shape);
  }
  return changed;
}

std::vector<Wire> stored_values(Converter& c, const std::vector<Tensor>& tensors) {
  std::vector<Wire> wires(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) wires[i] = c.stored(tensors[i]);
  return wires;
}

/// The variables that a branch or loop may change, which go through it after its own values.
class CarriedState {
 public:
  CarriedState(Converter& c, Op op) : variables_(c.state().written_by(op)) {
    const auto has_value = [](const Variable* variable) { return static_cast<bool>(variable->value); };
    std::ranges::remove_copy_if(variables_, std::back_inserter(unset_), has_value);
    std::erase_if(variables_, std::not_fn(has_value));
  }

  Wires appended_to(Wires values) const {
    for (const Variable* variable : variables_) values.push_back(variable->value);
    return values;
  }

  /// The reverse. A variable that had no value before may still have none.
  Wires taken_from(Wires values) const {
    const std::size_t own = values.size() - variables_.size();
    for (std::size_t i = 0; i < variables_.size(); ++i) variables_[i]->value = values[own + i];
    for (Variable* variable : unset_) variable->value = {};
    values.resize(own);
    return values;
  }

 private:
  std::vector<Variable*> variables_;
  std::vector<Variable*> unset_;
};

Wires branch(Converter& c, Op op) {
  std::vector<Tensor> arguments = op.inputs();
  arguments.erase(arguments.begin());
  const CarriedState state(c, op);
  const Wires inputs = state.appended_to(stored_values(c, arguments));
  const auto arm = [&](Attr<int> key) {
    return [&, callee = op.subgraph(key)] {
      loosen_inputs(callee, arguments);
      if (std::ssize(callee.outputs()) != op.output_count()) unsupported("its subgraph gives other results");
      return state.appended_to(c.call(callee, state.taken_from(inputs)));
    };
  };
  return state.taken_from(c.net.branch(c.stored(op.input(0)), arm(attr::then_subgraph), arm(attr::else_subgraph)));
}

Wires loop(Converter& c, Op op) {
  const Graph test = op.subgraph(attr::cond_subgraph);
  const Graph round = op.subgraph(attr::body_subgraph);
  if (round.outputs().size() != round.inputs().size()) unsupported("its subgraph gives other results");
  const CarriedState state(c, op);
  const Wires start = state.appended_to(stored_values(c, op.inputs()));
  const auto goes_on = [&](Wires& values) {
    const Wires own = state.taken_from(values);
    const Wire answer = c.call(test, own).at(0);
    values = state.appended_to(own);
    return answer;
  };
  const auto one_round = [&](const Wires& values) {
    return state.appended_to(c.call(round, state.taken_from(values)));
  };

  loosen_inputs(round, op.inputs());
  Wires results;
  // Converting a round shows the shapes that the next one gets.
  do {
    loosen_inputs(test, round.inputs());
    results = c.net.loop(start, goes_on, one_round);
  } while (loosen_inputs(round, round.outputs()));
  return state.taken_from(results);
}

std::vector<Wire> composite(Converter& c, Op op) {
  const Graph decomposition = op.subgraph(attr::decomposition_subgraph);
  loosen_inputs(decomposition, op.inputs());
  return c.call(decomposition, stored_values(c, op.inputs()));
}

}  // namespace

bool convert_control_flow(Converter& c, Op op) {
  std::vector<Wire> results;
  switch (op.code()) {
    case OpCode::If: results = branch(c, op); break;
    case OpCode::While: results = loop(c, op); break;
    case OpCode::StablehloComposite: results = composite(c, op); break;
    default: return false;
  }
  for (int i = 0; i < op.output_count(); ++i) c.define_stored(op.output(i), results.at(i));
  return true;
}

}  // namespace tflpipe::onnx
