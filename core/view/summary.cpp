#include <fmt/core.h>

#include <algorithm>

#include "format/text/joined.h"
#include "ops/call_sizes.h"
#include "targets/placement/arena.h"
#include "tflpipe/facts.h"
#include "view/description.h"
#include "view/metadata_view.h"
#include "view/statistics.h"
#include "view/table.h"
#include "view/wording.h"

namespace tflpipe::view {
namespace {

constexpr std::size_t most_listed = 5;
constexpr std::size_t longest_name = 48;

std::string share_text(std::int64_t part, std::int64_t whole) {
  return part == 0 ? "" : fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string count_or_blank(std::int64_t count) { return count == 0 ? "" : count_text(count); }

std::string types_text(const std::vector<Tensor>& tensors) { return text::joined(tensors, " ", type_text); }

std::string totals_table(const Model& model, const Statistics& totals, const std::string& title,
                         std::int64_t file_bytes) {
  Table table(title, "<<");
  if (!model.description().empty()) table.add({"description", shortened(model.description(), 2 * longest_name)});
  table.add({"file", size_text(file_bytes)});
  const std::size_t graphs = model.graphs().size();
  table.add({"operators", count_text(totals.ops) + (graphs > 1 ? fmt::format(" in {} subgraphs", graphs) : "")});
  table.add({"parameters", fmt::format("{} in {}", count_text(totals.parameters), size_text(totals.parameter_bytes))});
  table.add({"MACs", count_text(totals.macs)});
  const placement::Arena arena = placement::predict_arena(model);
  std::string activations = size_text(arena.head) + (model.memory_plan().empty() ? "" : " by the model's own plan");
  if (arena.peak_op) {
    activations +=
        fmt::format(", most at {} '{}'", arena.peak_op.kind(), shortened(result_name(arena.peak_op), longest_name));
  }
  table.add({"activations", activations});
  if (const auto bytes = micro_arena_of(model))
    table.add({"arena", fmt::format("{}: {} bytes to reserve on TFLite Micro", size_text(*bytes), count_text(*bytes))});
  if (!totals.runtime_version.empty()) table.add({"runtime", totals.runtime_version + " or later"});
  return table.text();
}

std::string ports_table(const std::string& title, const std::vector<Tensor>& ports) {
  Table table(title, "><<<");
  int index = 0;
  for (const Tensor port : ports) table.add({std::to_string(index++), port.name(), type_text(port), scales_text(port)});
  return table.text();
}

std::string signature_table(const Signature& signature) {
  Table table(fmt::format("signature '{}' (subgraph {})", signature.key, index_of(signature.graph)), "<<<<");
  for (const auto& [side, entries] : {std::pair{"in", &signature.inputs}, {"out", &signature.outputs}}) {
    for (const auto& [name, tensor] : *entries)
      table.add({side, name, type_text(tensor), shortened(tensor.name(), longest_name)});
  }
  return table.text();
}

std::string attachments_table(const std::string& title, const std::vector<Attachment>& attachments) {
  Table table(title, "<><");
  for (const auto& [name, size, text] : attachments) table.add({name, size_text(size), text});
  return table.text();
}

std::string kinds_table(const Statistics& totals) {
  if (totals.kinds.empty()) return {};
  std::vector<std::pair<std::string, KindTotals>> kinds(totals.kinds.begin(), totals.kinds.end());
  std::ranges::stable_sort(kinds, std::greater{},
                           [](const auto& kind) { return std::pair(kind.second.macs, kind.second.count); });
  Table table("operators by kind", "<>>>");
  table.add({"", "count", "MACs", ""});
  for (const auto& [kind, own] : kinds)
    table.add({kind, count_text(own.count), count_or_blank(own.macs), share_text(own.macs, totals.macs)});
  return table.text();
}

std::string costliest_table(const Model& model, std::int64_t total_macs) {
  struct PlacedOp {
    std::string place;
    Op op;
    std::int64_t macs;
  };
  std::vector<PlacedOp> layers;
  for (const Graph graph : model.graphs()) {
    int index = 0;
    for (const Op op : graph.ops()) layers.push_back({number_text(graph, index++), op, macs(op)});
  }
  std::erase_if(layers, [](const PlacedOp& layer) { return layer.macs == 0; });
  std::ranges::stable_sort(layers, std::greater{}, &PlacedOp::macs);
  layers.resize(std::min(layers.size(), most_listed));
  Table table("costliest layers", "><<<>><");
  for (const auto& [place, op, cost] : layers) {
    table.add({place, op.kind(), options_text(op), types_text(op.outputs()), count_text(cost),
               share_text(cost, total_macs), shortened(result_name(op), longest_name)});
  }
  return table.text();
}

std::string dynamic_table(const std::vector<Tensor>& tensors) {
  Table table(
      fmt::format("dynamic tensors: {}; the figures above are for the stored sizes of the inputs", tensors.size()),
      "<<");
  for (std::size_t index = 0; index < std::min(tensors.size(), most_listed); ++index) {
    table.add({type_text(tensors[index]), shortened(tensors[index].name(), longest_name)});
  }
  if (tensors.size() > most_listed) table.add({"..."});
  return table.text();
}

}  // namespace

std::string summarize_model(const Model& stored, const std::string& title, std::int64_t file_bytes) {
  const Model model = at_call_sizes(stored);
  const Statistics totals = statistics_of(model);
  std::string text = totals_table(stored, totals, title, file_bytes);
  text += ports_table("inputs", model.main().inputs()) + ports_table("outputs", model.main().outputs());
  for (const Signature& signature : model.signatures()) text += signature_table(signature);
  text +=
      attachments_table("metadata", metadata_of(model)) + attachments_table("attached files", attached_files(model));
  text += metadata_tables(model);
  return text + kinds_table(totals) + costliest_table(model, totals.macs) + dynamic_table(totals.dynamic_tensors);
}

std::string list_operators(const Model& stored) {
  const Model model = at_call_sizes(stored);
  constexpr std::size_t longest_types = 44;
  std::string text;
  for (const Graph graph : model.graphs()) {
    Table table(fmt::format("subgraph {} '{}'", index_of(graph), graph.name()), "><><<<>><");
    table.add({"#", "operator", "v", "options", "inputs", "outputs", "parameters", "MACs", "name"});
    int index = 0;
    for (const Op op : graph.ops()) {
      std::vector<Tensor> inputs = op.inputs();
      std::erase_if(inputs, [](Tensor input) { return !input || input.is_constant(); });
      table.add({std::to_string(index++), op.kind(), std::to_string(operator_version(op)), options_text(op),
                 shortened(types_text(inputs), longest_types), shortened(types_text(op.outputs()), longest_types),
                 count_or_blank(parameters_of(op)), count_or_blank(macs(op)), result_name(op)});
    }
    text += table.text();
  }
  return text;
}

}  // namespace tflpipe::view
