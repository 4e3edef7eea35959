#include "verify/eval/plan.h"

#include <ranges>

#include "ops/fixed_weight.h"

namespace tflpipe::eval {
namespace {

std::vector<Operand> operands(const std::vector<Tensor>& tensors) { return {tensors.begin(), tensors.end()}; }

void mark_last_uses(Plan& plan) {
  std::vector<bool> read_later(plan.tensor_id_limit);
  const auto mark = [&](std::vector<Operand>& list) {
    for (Operand& operand : std::views::reverse(list)) {
      if (operand.kind != Operand::Kind::Computed) continue;
      operand.is_last = !read_later[operand.tensor.id()];
      read_later[operand.tensor.id()] = true;
    }
  };
  mark(plan.outputs);
  for (Step& step : std::views::reverse(plan.steps)) {
    mark(step.outputs);
    mark(step.inputs);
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
  for (const Op op : ops) steps.emplace_back(op).unpacks_weights = op.output() && is_fixed_weight(op.output());
  mark_last_uses(*this);
}

}  // namespace tflpipe::eval
