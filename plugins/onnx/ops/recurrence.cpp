#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "lowering/source.h"
#include "ops/families.h"

namespace tflpipe::onnx {
namespace {

/// Where one direction of an LSTM has its operands.
struct Direction {
  /// The first of seventeen: four each of input weights and recurrent weights, three of peepholes, four biases, and
  /// two of the projection.
  int weights;
  /// The output state, followed by the cell state.
  int state;
  bool backwards;
};

/// The four gates' constants stacked in ONNX's order: input, output, forget, cell.
Array stacked_gates(Op op, int first) {
  std::vector<Array> gates;
  for (const int gate : {0, 3, 1, 2}) {
    const Tensor constant = lowering::constant_behind(op.input(first + gate));
    if (!constant) unsupported("it needs constant weights and biases for all four gates");
    gates.push_back(constant.real_value());
  }
  return Array::concatenated(gates, 0);
}

/// The largest magnitude that the cell state may have. An integer one saturates.
float cell_limit(Op op, Tensor cell) {
  float limit = op.get(attr::cell_clip) > 0 ? op.get(attr::cell_clip) : std::numeric_limits<float>::infinity();
  if (cell.type().is_quantized()) limit = std::min(limit, range_of(cell.dtype()).max * cell.quantization().scale());
  return limit;
}

// ONNX's LSTM clips the gates' inputs and not the cell state, so a limit that can be reached needs a loop of its own.
Wire scan_with_clipped_cell(Network& net, Wire gate_inputs, const Array& recurrent, float limit, bool backwards) {
  Body step = net.body("body", [&](Body& body) {
    body.inputs = {{net.wire("hidden")}, {net.wire("cell")}, {net.wire("step_input")}};
    const Wire sums =
        net.add("Gemm", {body.inputs[0].wire, net.constant(recurrent), body.inputs[2].wire}, {{"transB", 1}});
    const std::vector<Wire> gates = net.add(4, "Split", {sums}, {{"axis", 1}});
    const Wire kept = net.add("Mul", {net.add("Sigmoid", {gates[2]}), body.inputs[1].wire});
    const Wire fresh = net.add("Mul", {net.add("Sigmoid", {gates[0]}), net.add("Tanh", {gates[3]})});
    const Wire cell = net.clip(net.add("Add", {kept, fresh}), -limit, limit);
    const Wire hidden = net.add("Mul", {net.add("Sigmoid", {gates[1]}), net.add("Tanh", {cell})});
    body.outputs = {{hidden}, {cell}, {net.add("Identity", {hidden})}};
  });
  const Wire batch = net.slice(net.add("Shape", {gate_inputs}), 0, 1, 2);
  const Wire zeros =
      net.add("Expand", {net.scalar(0), net.add("Concat", {batch, net.ints({recurrent.shape()[1]})}, {{"axis", 0}})});
  const Ints order{backwards ? 1 : 0};
  const Value::Map attributes{
      {"num_scan_inputs", 1}, {"scan_input_directions", order}, {"scan_output_directions", order}};
  return net.add(3, "Scan", {zeros, zeros, gate_inputs}, attributes, {std::move(step)})[2];
}

/// From and to [time, batch, features].
Wire run_direction(Network& net, Op op, Wire x, Dim steps, const Direction& direction) {
  for (const int extra : {8, 9, 10, 15, 16}) {
    if (op.input(direction.weights + extra)) unsupported("its LSTM has no peepholes or projection");
  }
  if (!op.input(direction.state).is_variable() || !op.input(direction.state + 1).is_variable()) {
    unsupported("its states must be variables");
  }
  const Array weights = stacked_gates(op, direction.weights);
  const Array recurrent = stacked_gates(op, direction.weights + 4);
  const Array bias = stacked_gates(op, direction.weights + 11);

  // The cell state starts at 0 and grows by less than 1 a step.
  const float limit = cell_limit(op, op.input(direction.state + 1));
  if (limit < (steps.dynamic ? std::numeric_limits<float>::infinity() : static_cast<float>(steps.size))) {
    const Wire product = net.add("MatMul", {x, net.constant(weights.transposed({1, 0}))});
    return scan_with_clipped_cell(net, net.add("Add", {product, net.constant(bias)}), recurrent, limit,
                                  direction.backwards);
  }
  const auto one_direction = [&](const Array& array) {
    return net.constant(array.reshaped(array.shape().inserted(0, 1)));
  };
  const std::vector biases{bias, Array::zeros(DType::Float32, bias.shape())};
  const Wire y = net.add(
      "LSTM", {x, one_direction(weights), one_direction(recurrent), one_direction(Array::concatenated(biases, 0))},
      {{"hidden_size", recurrent.shape()[1]}, {"direction", direction.backwards ? "reverse" : "forward"}});
  return net.squeeze(y, {1});
}

}  // namespace

bool convert_recurrence(Converter& c, Op op) {
  const bool both_ways = op.is(OpCode::BidirectionalSequenceLstm);
  if (!both_ways && !op.is(OpCode::UnidirectionalSequenceLstm)) return false;
  if (op.get(attr::activation) != Activation::Tanh) unsupported("its LSTM's activation must be TANH");
  if (op.get(Attr<bool>{"diagonal_recurrent_tensors"})) unsupported("its LSTM has no diagonal weights");
  for (int index = both_ways ? 39 : 20; index < op.input_count(); ++index) {
    if (op.input(index)) unsupported("its LSTM has no layer normalisation or auxiliary input");
  }
  c.warn(fmt::format("{} starts from a state of zero on every call, where LiteRT carries it over", describe(op)));

  const Layout layout = op.get(attr::time_major) ? Layout{0, 1, 2} : Layout{1, 0, 2};
  const Wire x = c.real(op.input(0), layout);
  const Dim steps = op.input(0).shape().dim(layout[0]);
  const Wire forwards = run_direction(c.net, op, x, steps, {1, both_ways ? 35 : 18, false});
  if (!both_ways) {
    c.define(op.output(), forwards, layout);
    return true;
  }
  const Wire backwards = run_direction(c.net, op, x, steps, {18, 37, true});
  if (op.output_count() == 1) {
    c.define(op.output(), c.net.add("Concat", {forwards, backwards}, {{"axis", 2}}), layout);
  } else {
    c.define(op.output(0), forwards, layout);
    c.define(op.output(1), backwards, layout);
  }
  return true;
}

}  // namespace tflpipe::onnx
