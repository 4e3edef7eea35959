#include "editor.h"

#include <algorithm>
#include <unordered_set>

namespace tflpipe::optimize {
namespace {

constexpr std::size_t most_traced_ops = 32;

/// `last`, and the operators that lead to it from `sources`.
std::vector<Op> ops_between(const std::unordered_set<Tensor>& sources, Op last) {
  std::vector<Op> ops{last};
  for (std::size_t next = 0; next < ops.size(); ++next) {
    for (const Tensor input : ops[next].inputs()) {
      const Op producer = input.producer();
      if (!producer || sources.contains(input) || ops.size() == most_traced_ops) continue;
      if (std::ranges::count(ops, producer) == 0) ops.push_back(producer);
    }
  }
  return ops;
}

}  // namespace

Editor::Editor(const Rewriter& rewriter, const Runtimes& runtimes, Allowance& allowance)
    : Builder(rewriter),
      rewriter_(rewriter),
      runtimes_(runtimes),
      allowance_(allowance),
      first_new_op_(graph().op_id_limit()) {}

std::vector<Op> Editor::built() const {
  std::vector<Op> ops;
  for (int id = first_new_op_; id < graph().op_id_limit(); ++id) {
    const Op op = graph().op(id);
    if (op && !std::ranges::all_of(op.inputs(), &Tensor::is_constant)) ops.push_back(op);
  }
  return ops;
}

Outcome Editor::replace(Op op, std::span<const Tensor> values) const {
  const std::vector<Op> added = built();
  std::unordered_set<Tensor> sources(values.begin(), values.end());
  for (const Op fresh : added) {
    for (const Tensor input : fresh.inputs()) sources.insert(input);
  }
  const auto reason = added.empty() ? std::nullopt : runtimes_.objection(added, ops_between(sources, op));
  return reason ? decline(*reason) : rewriter_.replace(op, values);
}

std::optional<std::string> Editor::objection(std::span<const Op> replaced) const {
  return runtimes_.objection(built(), replaced);
}

std::optional<std::string> Editor::objection_to_edit(Op op, const std::vector<Tensor>& inputs, Attributes attributes,
                                                     Op absorbed) const {
  std::vector<Tensor> results = op.outputs();
  for (Tensor& result : results) result = graph().add_tensor(result.type());
  const Op trial = graph().add_op(op.code(), inputs, results, std::move(attributes), op);
  auto reason = runtimes_.objection({&trial, 1}, absorbed ? std::vector{op, absorbed} : std::vector{op});
  graph().remove(trial);
  return reason;
}

}  // namespace tflpipe::optimize
