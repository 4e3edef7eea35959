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

// Each output of a body must come from a node of its own.
void add_outputs(Network& net, Body& body, const std::vector<Wire>& values, Op op) {
  for (int i = 0; i < op.output_count(); ++i)
    body.outputs.push_back({net.add("Identity", {values.at(i)}), op.output(i).dtype()});
}

std::vector<Wire> branch(Converter& c, Op op) {
  std::vector<Tensor> arguments = op.inputs();
  arguments.erase(arguments.begin());
  const std::vector<Wire> inputs = stored_values(c, arguments);
  const auto arm = [&](const char* name, Attr<int> key) {
    loosen_inputs(op.subgraph(key), arguments);
    return c.net.body(name, [&](Body& body) { add_outputs(c.net, body, c.call(op.subgraph(key), inputs), op); });
  };
  const Wire condition = c.stored(op.input(0));
  return c.net.add(op.output_count(), "If", {condition}, {},
                   {arm("then_branch", attr::then_subgraph), arm("else_branch", attr::else_subgraph)});
}

// ONNX tests the condition at the end of each round, so it is converted twice.
std::vector<Wire> loop(Converter& c, Op op) {
  Network& net = c.net;
  const Graph test = op.subgraph(attr::cond_subgraph);
  const Graph round = op.subgraph(attr::body_subgraph);
  const auto goes_on = [&](const std::vector<Wire>& values) { return net.reshape(c.call(test, values).at(0), {}); };

  loosen_inputs(round, op.inputs());
  Body body;
  // Converting a round shows the shapes that the next one gets.
  do {
    loosen_inputs(test, round.inputs());
    body = net.body("body", [&](Body& inner) {
      inner.inputs = {{net.wire("round"), DType::Int64, {}}, {net.wire("goes_on"), DType::Bool, {}}};
      std::vector<Wire> values;
      for (const Tensor input : op.inputs()) {
        values.push_back(net.wire("carried"));
        inner.inputs.push_back({values.back(), input.dtype()});
      }
      values = c.call(round, values);
      inner.outputs = {{goes_on(values), DType::Bool, {}}};
      add_outputs(net, inner, values, op);
    });
  } while (loosen_inputs(round, round.outputs()));

  std::vector<Wire> inputs = stored_values(c, op.inputs());
  inputs.insert(inputs.begin(), {Wire(), goes_on(inputs)});
  return net.add(op.output_count(), "Loop", inputs, {}, {std::move(body)});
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
