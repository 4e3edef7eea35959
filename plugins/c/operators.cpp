#include "operators.h"

#include <fmt/format.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe::c {
namespace {

constexpr std::size_t max_refusals_listed = 10;

Translations all_translations() {
  Translations table;
  for (const auto add : {add_weighted_layers, add_pools, add_arithmetic, add_rowwise, add_views}) add(table);
  return table;
}

/// An operator such as a PAD may have become part of its readers.
void drop_unread_nodes(Program& program) {
  std::vector<bool> is_read(program.graph().tensor_id_limit());
  for (const Tensor output : program.graph().outputs()) is_read[program.root_of(output).id()] = true;
  std::vector<Node> kept;
  for (Node& node : std::views::reverse(program.nodes())) {
    if (!node.op.has_effects() && std::ranges::none_of(node.writes, [&](Tensor each) { return is_read[each.id()]; }))
      continue;
    for (const Read& read : node.reads) is_read[program.root_of(read.tensor).id()] = true;
    kept.push_back(std::move(node));
  }
  program.nodes().assign(kept.rbegin(), kept.rend());
}

}  // namespace

Program translate(Graph graph, Family family) {
  const Translations table = all_translations();
  Program program(graph, family);
  program.source().use("base.h");
  std::unordered_map<Op, std::string> reasons;
  for (const Op op : graph.ops()) {
    try {
      const auto translation = table.find(op.code());
      if (translation == table.end()) throw Unsupported("it has no kernel");
      translation->second(op, program);
    } catch (const Unsupported& reason) {
      reasons[op] = reason.what();
      program.add(whole_node(op, {}));
    }
  }
  drop_unread_nodes(program);

  std::vector<std::string> refusals;
  for (const Node& node : program.nodes()) {
    if (!node.print) refusals.push_back(fmt::format("{}: {}", describe(node.op), reasons[node.op]));
  }
  if (const std::size_t count = refusals.size(); count > 0) {
    refusals.resize(std::min(count, max_refusals_listed));
    throw ModelError(
        fmt::format("{} of the operators cannot be compiled to C:\n  {}", count, fmt::join(refusals, "\n  ")));
  }
  return program;
}

}  // namespace tflpipe::c
