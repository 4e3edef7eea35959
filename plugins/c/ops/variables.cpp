#include "ops/variables.h"

#include "operators.h"
#include "ops/copies.h"
#include "tflpipe/eval.h"

namespace tflpipe::c {
namespace {

/// Of the variable that `op` reads or assigns.
std::string variable_key(Op op) {
  const Op handle = op.input(0).producer();
  if (!handle.is(OpCode::VarHandle)) throw Unsupported("its variable does not come from a VAR_HANDLE");
  return "resource " + handle.get(attr::container) + '\0' + handle.get(attr::shared_name);
}

int variable_state(Op op, Tensor value, Program& program) {
  c_type(value.dtype());
  const std::string key = variable_key(op);
  if (op.is(OpCode::ReadVariable) && !program.has_state(key))
    throw Unsupported("it reads a variable to which nothing has been assigned");
  const int state = program.state(key, Array::zeros(value.dtype(), value.shape()));
  const Array& initial = program.states()[state];
  if (initial.dtype() != value.dtype() || std::ssize(initial) != value.shape().element_count())
    throw Unsupported("its variable changes its type or size");
  return state;
}

/// What the subgraph assigns is known now, and `NAME_init` sets it.
void translate_call_once(Op op, Program& program) {
  const Graph once = op.subgraph(attr::init_subgraph);
  if (!once) throw Unsupported("its subgraph does not exist");
  std::unordered_map<Tensor, Array> values;
  Evaluator(once.model()).run(once, {}, {.observe = [&](Tensor tensor, const Array& value) {
                                values[tensor] = value;
                              }});

  std::map<std::string, Array> initial;
  for (const Op inner : once.ops()) {
    if (inner.is(OpCode::AssignVariable)) {
      const Tensor value = inner.input(1);
      initial[variable_key(inner)] = value.is_constant() ? value.value() : values.at(value);
    } else if (inner.has_effects() && !inner.is_any({OpCode::VarHandle, OpCode::ReadVariable})) {
      throw Unsupported("its subgraph does more than set variables");
    }
  }
  for (const auto& [key, value] : initial) {
    if (program.has_state(key)) throw Unsupported("it sets a variable that is in use");
    program.state(key, value);
  }
}

void translate_read(Op op, Program& program) {
  const int state = variable_state(op, op.output(), program);
  program.add({.op = op, .writes = op.outputs(), .print = [=](Places& places) {
                 return move_statement(places.source(), places.start(op.output()), places.state(state),
                                       op.output().type().byte_size());
               }});
}

void translate_assign(Op op, Program& program) {
  const Tensor value = op.input(1);
  const int state = variable_state(op, value, program);
  // The slice that a streaming layer keeps goes straight to the state.
  if (const std::optional<Copies> copies = value.use_count() == 1 ? copies_into(value) : std::nullopt) {
    program.add(copy_to_state_node(op, value, *copies, state));
    return;
  }
  program.add({.op = op, .reads = {{value}}, .print = [=](Places& places) {
                 return move_statement(places.source(), places.state(state), places.start(value),
                                       value.type().byte_size());
               }});
}

}  // namespace

std::optional<int> state_still_holding(Tensor value, Op reader, Program& program) {
  const Op read = value.producer();
  if (!read.is(OpCode::ReadVariable)) return std::nullopt;
  for (const Op op : reader.graph().ops()) {
    if (!op.is(OpCode::AssignVariable) || variable_key(op) != variable_key(read)) continue;
    // An assignment of a part of the reader's result has to wait for it.
    Tensor whole = op.input(1);
    while (whole.producer() != reader &&
           whole.producer().is_any({OpCode::Slice, OpCode::StridedSlice, OpCode::Reshape}))
      whole = whole.producer().input(0);
    if (whole.producer() != reader || reader.output_count() > 1) return std::nullopt;
  }
  return variable_state(read, value, program);
}

void add_variables(Translations& table) {
  table[OpCode::VarHandle] = [](Op /*op*/, Program& /*program*/) {};
  table[OpCode::CallOnce] = translate_call_once;
  table[OpCode::ReadVariable] = translate_read;
  table[OpCode::AssignVariable] = translate_assign;
}

}  // namespace tflpipe::c
