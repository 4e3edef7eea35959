#include "ops/recurrence.h"

#include "ops/definition.h"
#include "ops/dynamic_range.h"
#include "ops/families.h"
#include "ops/resolved/activation.h"

namespace tflpipe::onnx {
namespace {

// state = activation(weights * input + recurrent_weights * state + bias)
Wire real_rnn(const Recurrence& r) {
  const int weights = r.backwards ? 5 : 1;
  const int recurrent = weights + 1;
  const int state = weights + 3;
  const Term sums =
      r.seen_by(weights, r.real_data()).with("MatMul", r.matrix(weights)) + r.c.real(r.op.input(weights + 2));
  const Wire matrix = r.matrix(recurrent);
  Wires states{r.load(state, r.op.input(weights).shape()[0])};
  const Wire results = r.run({sums}, states, [&](const Wires& now, const Wires& before) {
    return Wires{r.activated(r.seen_by(recurrent, before[0]).with("MatMul", matrix) + now[0])};
  });
  r.store(state, states[0]);
  return results;
}

Wire real_result(const Recurrence& recurrence) {
  if (is_lstm(recurrence.op)) return real_lstm(recurrence);
  return recurrence.op.is(OpCode::Svdf) ? real_svdf(recurrence) : real_rnn(recurrence);
}

}  // namespace

Recurrence::Recurrence(Converter& converter, Op op, bool backwards)
    : c(converter), op(op), backwards(backwards), layout_(natural(op.input(0).shape())) {
  if (layout_.rank() == 3 && !op.get(attr::time_major)) layout_ = {1, 0, 2};
}

Term Recurrence::load(int index, std::int64_t width) const {
  if (!op.input(index).is_variable()) unsupported("its states must be variables");
  Variable& variable = c.state()[op.input(index)];
  if (variable.shape.rank() != 2 || variable.shape[1] != width)
    return {c.net, c.net.reshape(variable.value, {-1, width})};
  // A larger batch needs a larger state.
  variable.shape = variable.shape.with(0, layout_.apply(op.input(0).shape()).dim(-2));
  return {c.net, variable.value};
}

void Recurrence::store(int index, Wire stored) const {
  Variable& variable = c.state()[op.input(index)];
  variable.value = c.net.reshape(stored, reshape_sizes(variable.shape).value_or(variable.shape.sizes()));
}

Wire Recurrence::run(const Wires& sequences, Wires& states, const Step& step) const {
  Network& net = c.net;
  const bool has_time = layout_.rank() == 3;
  if (!has_time || op.input(0).shape().dim(layout_[0]) == Dim(1)) {
    const Ints time = has_time ? Ints{0} : Ints{};
    Wires now;
    for (const Wire sequence : sequences) now.push_back(net.squeeze(sequence, time));
    states = step(now, states);
    return net.unsqueeze(states[0], time);
  }

  Body body = net.body("body", [&](Body& inner) {
    const Wires before = net.add_inputs(inner, states);
    const Wires after = step(net.add_inputs(inner, sequences), before);
    net.add_outputs(inner, after);
    net.add_outputs(inner, {after[0]});
  });
  Wires inputs = states;
  inputs.insert(inputs.end(), sequences.begin(), sequences.end());
  const std::int64_t order = backwards ? 1 : 0;
  const Value::Map attributes{{"num_scan_inputs", sequences.size()},
                              {"scan_input_directions", Ints(sequences.size(), order)},
                              {"scan_output_directions", Ints{order}}};
  const Wires results = net.run_bodies("Scan", inputs, attributes, {std::move(body)});
  states.assign(results.begin(), results.end() - 1);
  return results.back();
}

Term Recurrence::seen_by(int weights, Wire rows) const { return {c.net, as_kernel_sees(c, op, rows, {-1}, weights)}; }

Term Recurrence::activated(Term x) const {
  const Activation activation = op.get(attr::activation);
  if (activation == Activation::None) return x;
  if (activation == Activation::Relu) return x.apply("Relu");
  if (activation == Activation::Tanh) return x.apply("Tanh");
  if (!as_operator(activation)) unsupported("it has no such activation");
  const auto [low, high] = float_clamp(activation);
  return {c.net, c.net.clip(x, low, high)};
}

bool convert_recurrence(Converter& c, Op op) {
  if (!has_property(op, Property::Recurrent)) return false;
  const Recurrence forwards(c, op, false);
  const Layout& layout = forwards.layout();
  const bool is_int8 = op.input(0).dtype() == DType::Int8;
  if (op.is_any({OpCode::BidirectionalSequenceLstm, OpCode::BidirectionalSequenceRnn})) {
    const Wires results{real_result(forwards), real_result(Recurrence(c, op, true))};
    if (op.output_count() == 1) {
      c.define(op.output(), c.net.add("Concat", results, {{"axis", 2}}), layout);
    } else {
      for (const int index : {0, 1}) c.define(op.output(index), results[index], layout);
    }
  } else if (is_int8 && op.is(OpCode::Svdf)) {
    c.define_stored(op.output(), stored_integer_svdf(forwards));
  } else if (is_int8 && is_lstm(op)) {
    c.define_stored(op.output(), stored_integer_lstm(forwards), layout);
  } else {
    c.define(op.output(), real_result(forwards), layout);
  }
  return true;
}

}  // namespace tflpipe::onnx
