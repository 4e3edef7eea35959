#include "branches.h"

#include <algorithm>
#include <unordered_map>

#include "match/operands.h"

namespace tflpipe::optimize {
namespace {

Outcome inline_branch(Op op, PassContext& context) {
  const auto condition = uniform_value(op.input(0));
  if (!condition) return no_match();
  const Graph branch = op.subgraph(*condition != 0 ? attr::then_subgraph : attr::else_subgraph);
  const std::vector<Op> ops = branch.ops();
  if (!std::ranges::all_of(ops, is_pure)) {
    return decline("the branch has effects or control flow of its own");
  }

  const Graph graph = op.graph();
  const Rewriter rewriter(op, context);
  std::unordered_map<Tensor, Tensor> copies;
  int argument = 1;
  for (const Tensor input : branch.inputs()) copies.emplace(input, op.input(argument++));
  const auto copied = [&](std::vector<Tensor> tensors) {
    for (Tensor& tensor : tensors) {
      if (!tensor) continue;
      Tensor& copy = copies[tensor];
      if (!copy) copy = tensor.is_constant() ? graph.add_copy(tensor) : graph.add_tensor(tensor.type());
      tensor = copy;
    }
    return tensors;
  };
  const auto same_encoding = [](Tensor a, Tensor b) { return a.type().same_encoding(b.type()); };
  if (!std::ranges::equal(branch.inputs(), copied(branch.inputs()), same_encoding) ||
      !std::ranges::equal(branch.outputs(), op.outputs(), same_encoding)) {
    return decline("the branch gives its operands other scales");
  }
  for (const Op inner : ops) graph.add_copy(inner, copied(inner.inputs()), copied(inner.outputs()), op);
  return rewriter.replace(op, copied(branch.outputs()));
}

}  // namespace

int inline_constant_branches(Graph graph, PassContext& context) {
  int inlined = 0;
  for (const Op op : graph.ops()) {
    if (!op.exists() || !op.is(OpCode::If)) continue;
    const Outcome outcome = inline_branch(op, context);
    if (outcome.kind == Outcome::Kind::NoMatch) continue;
    context.record(inline_branch_name, outcome, op.exists() ? op : Op());
    inlined += outcome.kind == Outcome::Kind::Changed ? 1 : 0;
    graph.remove_dead_code();
  }
  return inlined;
}

}  // namespace tflpipe::optimize
