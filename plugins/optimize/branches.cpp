#include "branches.h"

#include <algorithm>

#include "match/operands.h"
#include "transform/transplant.h"

namespace tflpipe::optimize {
namespace {

Outcome inline_branch(Op op, PassContext& context) {
  const auto condition = uniform_value(op.input(0));
  if (!condition) return no_match();
  const Graph branch = op.subgraph(*condition != 0 ? attr::then_subgraph : attr::else_subgraph);
  if (!std::ranges::all_of(branch.ops(), is_pure)) return decline("the branch has effects or control flow of its own");

  std::vector<Tensor> arguments = op.inputs();
  arguments.erase(arguments.begin());
  const auto same_encoding = [](Tensor a, Tensor b) { return a.type().same_encoding(b.type()); };
  if (!std::ranges::equal(branch.inputs(), arguments, same_encoding) ||
      !std::ranges::equal(branch.outputs(), op.outputs(), same_encoding)) {
    return decline("the branch gives its operands other scales");
  }
  const Rewriter rewriter(op, context);
  return rewriter.replace(op, Transplant(op.graph(), op).inline_call(branch, arguments));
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
