#include "verify/model_change.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/tflite/writer.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace {

bool same_id(Tensor a, Tensor b) { return a.id() == b.id(); }

bool same_blocks(Tensor a, Tensor b) {
  const auto first = a.block_quantization();
  const auto second = b.block_quantization();
  if (!first || !second) return !first && !second;
  return same_id(first->scales, second->scales) && same_id(first->zero_points, second->zero_points) &&
         first->block_size == second->block_size && first->axes == second->axes;
}

// Constant data never changes in place, so it need not be compared.
bool same_tensor(Tensor a, Tensor b) {
  if (!a || !b) return !a && !b;
  return a.id() == b.id() && a.type() == b.type() && a.is_constant() == b.is_constant() && same_blocks(a, b);
}

bool same_tensors(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  return std::ranges::equal(a, b, same_tensor);
}

std::vector<int> effect_ids(Graph graph) {
  std::vector<int> ids;
  for (const Op op : graph.ops()) {
    if (op.has_effects()) ids.push_back(op.id());
  }
  return ids;
}

std::optional<std::string> port_change(std::string_view what, const std::vector<Tensor>& before,
                                       const std::vector<Tensor>& after) {
  if (before.size() != after.size())
    return fmt::format("there were {} {}s, and are now {}", before.size(), what, after.size());
  for (std::size_t index = 0; index < before.size(); ++index) {
    const Tensor old = before[index];
    const Tensor now = after[index];
    if (old.name() != now.name())
      return fmt::format("{} {} was {}, and is now {}", what, index, describe(old), describe(now));
    if (old.type() != now.type())
      return fmt::format("the {} {} was {}, and is now {}", what, describe(old), to_string(old.type()),
                         to_string(now.type()));
  }
  return std::nullopt;
}

// Each entry's name, and its tensor's place among the graph's inputs or outputs.
std::vector<std::pair<std::string, std::ptrdiff_t>> places(const std::vector<Signature::Entry>& entries,
                                                           const std::vector<Tensor>& ports) {
  std::vector<std::pair<std::string, std::ptrdiff_t>> result;
  result.reserve(entries.size());
  for (const auto& entry : entries)
    result.emplace_back(entry.name, std::ranges::find(ports, entry.tensor) - ports.begin());
  return result;
}

bool same_signature(const Signature& a, const Signature& b) {
  return a.key == b.key && a.graph.id() == b.graph.id() &&
         places(a.inputs, a.graph.inputs()) == places(b.inputs, b.graph.inputs()) &&
         places(a.outputs, a.graph.outputs()) == places(b.outputs, b.graph.outputs());
}

}  // namespace

bool same_operation(Op a, Op b) {
  return a.code() == b.code() && a.attributes() == b.attributes() && a.custom_name() == b.custom_name() &&
         a.custom_options() == b.custom_options();
}

std::vector<Graph> entry_graphs(const Model& model) {
  std::vector<Graph> graphs{model.main()};
  for (const Signature& signature : model.signatures()) {
    if (std::ranges::count(graphs, signature.graph) == 0) graphs.push_back(signature.graph);
  }
  return graphs;
}

ModelChange::ModelChange(const Model& before, const Model& after) : before_(before), after_(after) {
  for (const Graph graph : before.graphs()) count_ += after.graph(graph.id()) ? 0 : 1;
  for (const Graph graph : after.graphs()) {
    const Graph old = before.graph(graph.id());
    std::vector<bool>& kept = kept_ops_[graph.id()];
    kept.resize(graph.op_id_limit());
    int altered = 0;
    int surviving = 0;
    for (const Op op : graph.ops()) {
      const Op was = before.counterpart(op);
      kept[op.id()] = was && same_operation(was, op) && same_tensors(was.inputs(), op.inputs()) &&
                      same_tensors(was.outputs(), op.outputs()) &&
                      same_tensors(was.intermediates(), op.intermediates());
      altered += kept[op.id()] ? 0 : 1;
      surviving += was ? 1 : 0;
    }
    const bool same_ports =
        old && same_tensors(old.inputs(), graph.inputs()) && same_tensors(old.outputs(), graph.outputs());
    touched_[graph.id()] = altered > 0 || !same_ports;
    count_ += altered + (same_ports ? 0 : 1);
    if (!old) continue;

    count_ += old.op_count() - surviving;
    for (const Tensor was : old.tensors()) {
      const Tensor tensor = graph.tensor(was.id());
      const bool went_alone = !tensor && !was.producer() && was.use_count() == 0;
      if (went_alone || (tensor && tensor.name() != was.name())) ++count_;
    }
  }
}

bool ModelChange::is_kept(Op op) const {
  const auto kept = kept_ops_.find(op.graph().id());
  return kept != kept_ops_.end() && op.id() < std::ssize(kept->second) && kept->second[op.id()];
}

bool ModelChange::alters_more_than_graphs() const {
  // The written bytes are the one account that leaves nothing out, and a constant that is still there holds what it
  // did. A plan that was lost only to operators that came and went does not count.
  Model unplanned = before_;
  if (after_.memory_plan().empty() && after_.main().op_id_limit() > before_.main().op_id_limit())
    unplanned.set_memory_plan({});
  return tflite::write_outline(unplanned) != tflite::write_outline(after_);
}

bool ModelChange::touches_any_graph() const {
  return std::ranges::any_of(touched_, [](const auto& graph) { return graph.second; });
}

bool ModelChange::reorders_effects() const {
  return std::ranges::any_of(after_.graphs(), [&](Graph graph) {
    const Graph old = before_.graph(graph.id());
    return old && effect_ids(old) != effect_ids(graph);
  });
}

std::optional<std::string> ModelChange::interface_change() const {
  if (before_.main().id() != after_.main().id()) return "another graph is now the main one";
  if (!std::ranges::equal(before_.signatures(), after_.signatures(), same_signature)) return "the signatures changed";
  for (const Graph graph : entry_graphs(after_)) {
    const Graph old = before_.graph(graph.id());
    if (auto change = port_change("input", old.inputs(), graph.inputs())) return change;
    if (auto change = port_change("output", old.outputs(), graph.outputs())) return change;
  }
  return std::nullopt;
}

}  // namespace tflpipe
