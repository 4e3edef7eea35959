#include "pipeline/described_interface.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/metadata/attachments.h"
#include "format/metadata/descriptions.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace {

using metadata::Side;

/// A pass that promises to keep the interface may give an output another tensor with the same values.
bool stands_for(Tensor output, Tensor old, Fidelity fidelity) {
  return fidelity != Fidelity::ReshapesInterface && output.name() == old.name() && output.type() == old.type();
}

void match_ports(metadata::Descriptions& descriptions, Fidelity fidelity, Side side, Graph old_graph, Graph graph) {
  const std::vector<Tensor> old_ports = tensors_on(side, old_graph);
  std::vector<Tensor> newcomers = tensors_on(side, graph);
  std::vector<Tensor> leavers = old_ports;
  std::erase_if(leavers, [&](Tensor old) { return std::ranges::count(newcomers, old.id(), &Tensor::id) > 0; });
  std::erase_if(newcomers, [&](Tensor port) { return std::ranges::count(old_ports, port.id(), &Tensor::id) > 0; });
  Tensor lost;
  for (const Tensor old : leavers) {
    const auto same = std::ranges::find_if(newcomers, [&](Tensor port) { return stands_for(port, old, fidelity); });
    if (side == Side::Output && same != newcomers.end()) {
      descriptions.hand_over(side, old, *same);
      newcomers.erase(same);
    } else if (descriptions.find(side, old) != nullptr) {
      lost = old;
    }
  }
  if (!lost || newcomers.empty()) return;
  metadata::refuse(fmt::format("the pass replaced the {} '{}', {}, by '{}', {}, without describing that",
                               to_string(side), printable(lost.name()), to_string(lost.type()),
                               printable(newcomers.front().name()), to_string(newcomers.front().type())));
}

/// Of an entry that the pass has written, only the counts can be checked.
void check_counts(const Model& before, const Model& after) {
  const auto document = metadata::decode(metadata::find_entry(after)->data);
  const Value::List tables = document ? metadata::items(document->root["subgraph_metadata"]) : Value::List();
  for (const Side side : metadata::both_sides) {
    const std::size_t count = tensors_on(side, after.main()).size();
    if (tables.empty() || count == tensors_on(side, before.main()).size()) continue;
    const std::size_t described = metadata::items(tables.front()[tensors_key(side)]).size();
    if (described != 0 && described != count)
      metadata::refuse(fmt::format("it describes {} {}s, where the model has {}", described, to_string(side), count));
  }
}

}  // namespace

std::vector<std::string> keep_described(const std::string& pass, Fidelity fidelity, const Model& before,
                                        Model& after) try {
  const Metadata* old_entry = metadata::find_entry(before);
  const Metadata* entry = metadata::find_entry(after);
  if (entry == nullptr) return {};
  metadata::Descriptions::News news;
  if (old_entry != nullptr && old_entry->data == entry->data) {
    metadata::Descriptions descriptions(before);
    for (const Graph old : before.graphs()) {
      for (const Side side : metadata::both_sides) {
        if (const Graph graph = after.graph(old.id())) match_ports(descriptions, fidelity, side, old, graph);
      }
    }
    news = descriptions.write(after);
  } else {
    check_counts(before, after);
  }
  metadata::forget_removed_files(before, after);
  std::ranges::copy(news.notes, std::back_inserter(news.warnings));
  return news.warnings;
} catch (const ModelError& error) {
  throw ModelError(fmt::format("{}: {}", pass, error.what()));
}

}  // namespace tflpipe
