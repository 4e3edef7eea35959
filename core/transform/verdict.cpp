#include "transform/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "targets/problems.h"
#include "tflpipe/error.h"
#include "transform/legalize.h"

namespace tflpipe::targets {
namespace {

std::string usual_remedy(Problem::Kind kind) {
  switch (kind) {
    case Problem::Kind::NeedsInt8: return "quantize";
    case Problem::Kind::NeedsSigned: return "uint8-to-int8";
    case Problem::Kind::NeedsFloat: return "quantize (mode: float32)";
    case Problem::Kind::NeedsFixedShape: return "set-input-shape";
    case Problem::Kind::NeedsOneSignature: return "select-signature";
    case Problem::Kind::NeedsReferenceKernels: return "kernels=reference";
    default: return {};
  }
}

/// The operators that compute with sizes and constants alone, and so fold once the inputs have fixed shapes.
std::unordered_set<Op> arithmetic_on_sizes(Graph graph) {
  std::unordered_set<Op> ops;
  const auto is_size = [&](Tensor input) { return input && ops.contains(input.producer()); };
  const auto is_known = [&](Tensor input) { return !input || input.is_constant() || is_size(input); };
  if (std::ranges::all_of(graph.inputs(), [](Tensor input) { return input.shape().is_static(); })) return ops;
  for (const Op op : graph.ops()) {
    const std::vector<Tensor> inputs = op.inputs();
    const bool follows = std::ranges::any_of(inputs, is_size) && std::ranges::all_of(inputs, is_known);
    if (op.is(OpCode::Shape) || (follows && !op.has_effects())) ops.insert(op);
  }
  return ops;
}

/// The same in every copy of a model.
std::tuple<int, int, int> identity(const Problem& problem) {
  return {(problem.op ? problem.op.graph() : problem.tensor.graph()).id(), problem.op.id(), problem.tensor.id()};
}

}  // namespace

Verdict judge(const Model& model, const Target& target) {
  Verdict verdict{target.name, target.is_delegate};
  const std::vector<Problem> problems = find_problems(model, target);
  if (problems.empty()) return verdict;

  Model mended = model;
  legalize(mended, target, [](std::string_view) { return true; });
  std::set<std::tuple<int, int, int>> remaining;
  for (const Problem& problem : find_problems(mended, target)) remaining.insert(identity(problem));

  const std::vector<Graph> graphs = model.graphs();
  std::unordered_map<Op, int> places;
  for (const Graph graph : graphs) {
    int index = 0;
    for (const Op op : graph.ops()) places[op] = index++;
  }
  const std::unordered_set<Op> foldable = arithmetic_on_sizes(model.main());
  for (const Problem& problem : problems) {
    const Op op = problem.op;
    const Problem::Kind kind = foldable.contains(op) ? Problem::Kind::NeedsFixedShape : problem.kind;
    const Tensor named = op ? op.output() : problem.tensor;
    verdict.findings.push_back(
        {static_cast<int>(std::ranges::find(graphs, op ? op.graph() : named.graph()) - graphs.begin()),
         op ? places.at(op) : -1, op ? op.kind() : "tensor", named ? named.name() : "", problem.reason,
         remaining.contains(identity(problem)) ? usual_remedy(kind) : "legalize"});
  }
  return verdict;
}

std::string to_string(const Verdict& verdict, std::size_t most_names) {
  if (verdict.findings.empty()) return fmt::format("{} takes the whole model", verdict.target);
  std::vector<std::vector<const Finding*>> groups;
  std::set<std::tuple<int, int, std::string>> subjects;
  for (const Finding& finding : verdict.findings) {
    subjects.emplace(finding.subgraph, finding.index, finding.name);
    const auto group = std::ranges::find_if(groups, [&](const auto& members) {
      return members[0]->kind == finding.kind && members[0]->reason == finding.reason &&
             members[0]->remedy == finding.remedy;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&finding);
  }
  std::string text =
      fmt::format("{} would {} {} of the model's operators and tensors{}", verdict.target,
                  verdict.is_delegate ? "leave" : "refuse", subjects.size(), verdict.is_delegate ? " to the CPU" : "");
  for (const auto& group : groups) {
    const Finding& first = *group.front();
    text += fmt::format("\n  {}: {} ({})", printable(first.kind), first.reason,
                        first.remedy.empty() ? "no pass mends this" : "mended by " + first.remedy);
    for (std::size_t index = 0; index < std::min(group.size(), most_names); ++index) {
      const Finding& finding = *group[index];
      text += "\n      ";
      if (finding.subgraph > 0) text += fmt::format("subgraph {} ", finding.subgraph);
      if (finding.index >= 0) text += fmt::format("#{} ", finding.index);
      text += fmt::format("'{}'", printable(finding.name));
    }
    if (group.size() > most_names) text += fmt::format("\n      and {} more", group.size() - most_names);
  }
  return text;
}

Value to_value(const Verdict& verdict) {
  Value::List entries;
  for (const Finding& finding : verdict.findings) {
    entries.emplace_back(Value::Map{{"subgraph", finding.subgraph},
                                    {"operator", finding.index < 0 ? Value() : Value(finding.index)},
                                    {"type", finding.kind},
                                    {"name", finding.name},
                                    {"reason", finding.reason},
                                    {"remedy", finding.remedy.empty() ? Value() : Value(finding.remedy)}});
  }
  return entries;
}

}  // namespace tflpipe::targets
