// An LSTM as plain layers, with its state in resource variables. The steps become a WHILE rather than a row of
// copies, each of which would take its own kilobytes of a microcontroller's arena.

#include <fmt/core.h>

#include <array>

#include "transform/lowerings/lowering.h"
#include "transform/lowerings/lstm_step.h"

namespace tflpipe::targets {
namespace {

/// The handle of a resource variable, which `start` fills with zeros.
Tensor add_variable(const Builder& builder, Graph start, std::string_view role, const TensorType& type) {
  Attributes name;
  name.set(attr::container, "tflpipe").set(attr::shared_name, fmt::format("lstm_{}_{}", start.id(), role));
  const auto handle = [&](const Builder& in) { return in.op(OpCode::VarHandle, {}, name, {DType::Resource, {}}); };
  const Tensor zeros = start.add_constant(Array::zeros(type.dtype, type.shape), type.quantization);
  start.add_op(OpCode::AssignVariable, std::array{handle(Builder(start)), zeros}, {});
  return handle(builder);
}

Graph graph_with_inputs(Model& model, std::string name, const std::vector<Tensor>& like) {
  const Graph graph = model.add_graph(std::move(name));
  for (const Tensor tensor : like) graph.add_input(graph.add_tensor(tensor.type()));
  return graph;
}

/// Each turn takes the first step off the input and puts its result last in the output, so that no index is computed.
LstmStep::Values run_in_loop(Op lstm, const Builder& builder, Tensor hidden, Tensor cell) {
  enum Carried : std::uint8_t { Count, Input, Output, Hidden, Cell };
  const TensorType& result = lstm.output().type();
  const int time_axis = lstm.get(attr::time_major) ? 0 : 1;
  const std::int64_t steps = result.shape[time_axis];
  const Tensor blank = builder.constant(Array::zeros(result.dtype, result.shape), result.quantization);
  const std::vector<Tensor> carried{builder.index(0), lstm.input(0), blank, hidden, cell};

  Model& model = lstm.graph().model();
  const Builder test(graph_with_inputs(model, "lstm_test", carried));
  test.graph().add_output(
      test.op(OpCode::Less, {test.graph().inputs()[Count], test.index(steps)}, {}, {DType::Bool, {}}));

  const Builder body(graph_with_inputs(model, "lstm_step", carried));
  const std::vector<Tensor> old = body.graph().inputs();
  const auto rotated = [&](Tensor sequence, Tensor last) {
    last = body.reshape(last, sequence.shape().with(time_axis, 1));
    return steps == 1 ? last : body.concatenate({body.slice(sequence, time_axis, 1, steps - 1), last}, time_axis);
  };
  const Tensor input = body.slice(old[Input], time_axis, 0, 1);
  const LstmStep::Values next = LstmStep(lstm, body).run(input, old[Hidden], old[Cell]);
  body.graph().set_outputs(std::array{body.op(OpCode::Add, {old[Count], body.index(1)}), rotated(old[Input], input),
                                      rotated(old[Output], next.output), next.hidden, next.cell});

  std::vector<Tensor> last = carried;
  for (Tensor& tensor : last) tensor = builder.graph().add_tensor(tensor.type());
  builder.graph().add_op(
      OpCode::While, carried, last,
      Attributes().set(attr::cond_subgraph, test.graph().id()).set(attr::body_subgraph, body.graph().id()), lstm);
  return {last[Output], last[Hidden], last[Cell]};
}

Values spell_lstm(Op lstm, const Builder& builder, const Limits&) {
  if (!LstmStep::can_spell(lstm)) return {};
  const LstmStep step(lstm, builder);
  const Graph graph = lstm.graph();
  const Graph start = graph.model().add_graph("lstm_start");
  graph.add_op(OpCode::CallOnce, {}, {}, Attributes().set(attr::init_subgraph, start.id()), lstm);
  const Tensor hidden = add_variable(builder, start, "hidden", step.hidden_type());
  const Tensor cell = add_variable(builder, start, "cell", step.cell_type());
  const Tensor old_hidden = builder.op(OpCode::ReadVariable, {hidden}, {}, step.hidden_type());
  const Tensor old_cell = builder.op(OpCode::ReadVariable, {cell}, {}, step.cell_type());
  const LstmStep::Values last = run_in_loop(lstm, builder, old_hidden, old_cell);
  graph.add_op(OpCode::AssignVariable, std::array{hidden, last.hidden}, {}, {}, lstm);
  graph.add_op(OpCode::AssignVariable, std::array{cell, last.cell}, {}, {}, lstm);
  return {last.output};
}

}  // namespace

std::vector<Lowering> recurrent_lowerings() {
  return {{"spell-lstm",
           "Spell an LSTM with plain layers, and keep its state in resource variables",
           {OpCode::UnidirectionalSequenceLstm},
           spell_lstm,
           Lowering::Needs::StaticShapes}};
}

}  // namespace tflpipe::targets
