#include "view/statistics.h"

#include <algorithm>
#include <limits>
#include <set>

#include "support/archive/archive.h"
#include "targets/placement/options.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::view {

Statistics statistics_of(const Model& model) {
  Statistics totals{.macs = macs(model),
                    .arena_bytes = placement::arena_head_bytes(model),
                    .runtime_version = runtime_version(model)};
  std::set<const std::byte*> counted;
  for (const Graph graph : model.graphs()) {
    totals.ops += graph.op_count();
    for (const Op op : graph.ops()) {
      KindTotals& kind = totals.kinds[op.kind()];
      ++kind.count;
      kind.macs += macs(op);
      for (const int index : data_inputs(op)) {
        const Tensor input = op.input(index);
        if (!input.is_constant() || !counted.insert(input.stored_bytes().data()).second) continue;
        totals.parameters += input.shape().element_count();
        totals.parameter_bytes += static_cast<std::int64_t>(input.stored_bytes().size());
      }
    }
    for (const Tensor tensor : graph.tensors()) {
      if (!tensor.shape().is_static()) totals.dynamic_tensors.push_back(tensor);
    }
  }
  return totals;
}

std::optional<std::int64_t> micro_arena_of(const Model& model) {
  const placement::Board board;
  const placement::Arena arena = placement::predict_arena(model, board.kernels);
  return arena.unknown_ops.empty() ? std::optional(board.ram_for(arena)) : std::nullopt;
}

std::int64_t parameters_of(Op op) {
  std::int64_t count = 0;
  for (const int index : data_inputs(op)) {
    if (const Tensor constant = lowering::constant_behind(op.input(index))) count += constant.shape().element_count();
  }
  return count;
}

int index_of(Graph graph) {
  const std::vector<Graph> graphs = graph.model().graphs();
  return static_cast<int>(std::ranges::find(graphs, graph) - graphs.begin());
}

std::vector<Attachment> metadata_of(const Model& model) {
  constexpr std::size_t longest_text = 80;
  std::vector<Attachment> entries;
  for (const auto& [name, data] : model.metadata()) {
    const std::string_view text = data.text().substr(0, data.text().find_last_not_of('\0') + 1);
    const bool is_text = text.size() > 1 && text.size() <= longest_text && printable(text) == text;
    entries.push_back({name, static_cast<std::int64_t>(data.size()), std::string(is_text ? text : "")});
  }
  if (!model.memory_plan().empty()) {
    std::int64_t words = 3;
    for (const Graph graph : model.graphs()) words += std::ssize(graph.tensors());
    entries.push_back({"OfflineMemoryAllocation", 4 * words});
  }
  return entries;
}

std::vector<Attachment> attached_files(const Model& model) {
  std::vector<Attachment> files;
  const Bytes& zip = model.appended_zip();
  if (zip.empty()) return files;
  archive::Reader reader(zip.span(), archive::Format::Zip, std::numeric_limits<std::int64_t>::max());
  while (const auto entry = reader.next()) files.push_back({entry->name, entry->size});
  return files;
}

}  // namespace tflpipe::view
