#include "eval/plan.h"

#include <algorithm>

namespace tflpipe {
namespace {

std::vector<Operand> operands(const std::vector<Tensor>& tensors) { return {tensors.begin(), tensors.end()}; }

// Other operators on constants alone, such as BROADCAST_TO, can give far more than the file holds.
void mark_unpacking(Plan& plan) {
  std::vector<bool> is_weight(plan.tensor_id_limit);
  for (Step& step : plan.steps) {
    step.unpacks_weights =
        step.op.is_any({OpCode::Dequantize, OpCode::Densify, OpCode::Cast, OpCode::Reshape, OpCode::Transpose}) &&
        std::ranges::all_of(step.inputs, [&](const Operand& input) {
          return input.kind == Operand::Kind::Constant || (input.tensor && is_weight[input.tensor.id()]);
        });
    for (const Operand& output : step.outputs) {
      if (output.tensor) is_weight[output.tensor.id()] = step.unpacks_weights;
    }
  }
}

void mark_last_uses(Plan& plan) {
  std::vector<bool> read_later(plan.tensor_id_limit);
  const auto mark = [&](std::vector<Operand>& list) {
    for (auto operand = list.rbegin(); operand != list.rend(); ++operand) {
      if (operand->kind != Operand::Kind::Computed) continue;
      operand->is_last = !read_later[operand->tensor.id()];
      read_later[operand->tensor.id()] = true;
    }
  };
  mark(plan.outputs);
  for (auto step = plan.steps.rbegin(); step != plan.steps.rend(); ++step) {
    mark(step->outputs);
    mark(step->inputs);
  }
}

}  // namespace

Operand::Operand(Tensor tensor) : tensor(tensor) {
  if (!tensor) return;
  dtype = tensor.dtype();
  if (tensor.is_variable()) kind = Kind::Variable;
  else if (tensor.is_constant()) kind = Kind::Constant;
  else kind = Kind::Computed;
}

Step::Step(Op op) : op(op), code(op.code()), inputs(operands(op.inputs())), outputs(operands(op.outputs())) {}

Plan::Plan(Graph graph)
    : inputs(operands(graph.inputs())), outputs(operands(graph.outputs())), tensor_id_limit(graph.tensor_id_limit()) {
  const std::vector<Op> ops = graph.ops();
  steps.reserve(ops.size());
  for (const Op op : ops) steps.emplace_back(op);
  mark_unpacking(*this);
  mark_last_uses(*this);
}

}  // namespace tflpipe
