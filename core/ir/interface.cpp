// A graph's inputs and outputs, and the signatures that name them.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe {

using detail::Access;
using detail::GraphData;
using detail::SignatureData;
using detail::TensorData;

namespace {

using Entries = std::vector<SignatureData::Entry>;

// The inputs or the outputs.
struct Side {
  std::vector<int> GraphData::* list;
  Entries SignatureData::* entries;
  int TensorData::* count;
  // Only a signature's outputs are uses; its inputs must be the graph's anyway.
  int count_per_entry;
};
constexpr Side input_side{&GraphData::inputs, &SignatureData::inputs, &TensorData::as_input, 0};
constexpr Side output_side{&GraphData::outputs, &SignatureData::outputs, &TensorData::as_output, 1};

void count(GraphData& graph, const Side& side, int tensor, int change) {
  graph.tensors[tensor].*side.count += change;
  graph.note_tensor(tensor);
}

// Sets the list, and has `edit` bring the entries of each of the graph's signatures in step.
void set_side(GraphData& graph, const Side& side, std::vector<int> ids, const std::function<void(Entries&)>& edit) {
  if (ids == graph.*side.list) return;
  for (const int id : graph.*side.list) count(graph, side, id, -1);
  for (const int id : ids) count(graph, side, id, 1);
  for (SignatureData& signature : graph.model->signatures) {
    if (signature.graph != graph.id) continue;
    Entries& entries = signature.*side.entries;
    for (const auto& entry : entries) count(graph, side, entry.tensor, -side.count_per_entry);
    edit(entries);
    for (const auto& entry : entries) count(graph, side, entry.tensor, side.count_per_entry);
  }
  graph.*side.list = std::move(ids);
  graph.note_layout_change();
}

std::string unused_entry_name(const Entries& entries, const std::string& wanted) {
  std::string name = wanted.empty() ? "tensor" : wanted;
  while (std::ranges::count(entries, name, &SignatureData::Entry::name) > 0) name += '_';
  return name;
}

void set_tensors(GraphData& graph, const Side& side, std::span<const Tensor> tensors) {
  std::vector<int> ids;
  for (const Tensor tensor : tensors) ids.push_back(Access::id_in(graph, tensor));
  set_side(graph, side, ids, [&](Entries& entries) {
    std::erase_if(entries, [&](const auto& entry) { return std::ranges::count(ids, entry.tensor) == 0; });
    for (const int id : ids) {
      const bool is_new =
          std::ranges::count(graph.*side.list, id) + std::ranges::count(entries, id, &SignatureData::Entry::tensor) ==
          0;
      if (is_new) entries.push_back({unused_entry_name(entries, graph.tensors[id].name), id});
    }
  });
}

void require_place(const GraphData& graph, const Side& side, int index) {
  if (index < 0 || index >= std::ssize(graph.*side.list))
    throw Error(fmt::format("the graph has no input or output {}", index));
}

void add_to(GraphData& graph, const Side& side, Tensor tensor) {
  const int id = Access::id_in(graph, tensor);
  const bool is_new = graph.tensors[id].*side.count == 0;
  (graph.*side.list).push_back(id);
  count(graph, side, id, 1);
  for (SignatureData& signature : graph.model->signatures) {
    if (signature.graph != graph.id || !is_new) continue;
    Entries& entries = signature.*side.entries;
    entries.push_back({unused_entry_name(entries, tensor.name()), id});
    count(graph, side, id, side.count_per_entry);
  }
  graph.note_layout_change();
}

void remove_from(GraphData& graph, const Side& side, int index) {
  require_place(graph, side, index);
  std::vector<Tensor> tensors = Access::tensors(&graph, graph.*side.list);
  tensors.erase(tensors.begin() + index);
  set_tensors(graph, side, tensors);
}

void replace_in(GraphData& graph, const Side& side, int index, Tensor tensor) {
  require_place(graph, side, index);
  std::vector<int> ids = graph.*side.list;
  const int old = std::exchange(ids[index], Access::id_in(graph, tensor));
  set_side(graph, side, std::move(ids), [&](Entries& entries) {
    for (auto& entry : entries) {
      if (entry.tensor == old) entry.tensor = tensor.id();
    }
  });
}

std::vector<Signature::Entry> entries_of(GraphData* graph, const Entries& entries) {
  std::vector<Signature::Entry> result;
  for (const auto& entry : entries) result.push_back({entry.name, Access::tensor(graph, entry.tensor)});
  return result;
}

Entries entries_of(const GraphData& graph, const std::vector<Signature::Entry>& entries) {
  Entries result;
  for (const auto& entry : entries) result.push_back({entry.name, Access::id_in(graph, entry.tensor)});
  return result;
}

}  // namespace

std::vector<Tensor> Graph::inputs() const { return Access::tensors(data_, Access::data(*this).inputs); }
std::vector<Tensor> Graph::outputs() const { return Access::tensors(data_, Access::data(*this).outputs); }
void Graph::set_inputs(std::span<const Tensor> tensors) const { set_tensors(Access::data(*this), input_side, tensors); }
void Graph::set_outputs(std::span<const Tensor> tensors) const {
  set_tensors(Access::data(*this), output_side, tensors);
}
void Graph::add_input(Tensor tensor) const { add_to(Access::data(*this), input_side, tensor); }
void Graph::add_output(Tensor tensor) const { add_to(Access::data(*this), output_side, tensor); }
void Graph::remove_input(int index) const { remove_from(Access::data(*this), input_side, index); }
void Graph::remove_output(int index) const { remove_from(Access::data(*this), output_side, index); }
void Graph::replace_input(int index, Tensor tensor) const {
  replace_in(Access::data(*this), input_side, index, tensor);
}
void Graph::replace_output(int index, Tensor tensor) const {
  replace_in(Access::data(*this), output_side, index, tensor);
}

std::vector<Signature> Model::signatures() const {
  std::vector<Signature> result;
  for (const SignatureData& signature : data_->signatures) {
    GraphData* graph = data_->graphs[signature.graph].get();
    result.push_back({signature.key, Access::graph(graph), entries_of(graph, signature.inputs),
                      entries_of(graph, signature.outputs)});
  }
  return result;
}

void Model::set_signatures(const std::vector<Signature>& signatures) {
  std::vector<SignatureData> stored;
  for (const Signature& signature : signatures) {
    const GraphData& graph = Access::data(signature.graph);
    if (graph.model != data_.get()) throw Error("a signature names a graph of another model");
    stored.push_back(
        {signature.key, {}, graph.id, entries_of(graph, signature.inputs), entries_of(graph, signature.outputs)});
  }
  const auto count_outputs = [&](int change) {
    for (const SignatureData& signature : data_->signatures) {
      for (const auto& entry : signature.outputs)
        count(*data_->graphs[signature.graph], output_side, entry.tensor, change);
    }
  };
  count_outputs(-1);
  data_->signatures = std::move(stored);
  count_outputs(1);
  ++data_->revision;
}

Tensor find_tensor(std::span<const Tensor> candidates, std::string_view reference, std::string_view what) {
  std::vector<Signature::Entry> own_names;
  std::vector<Signature::Entry> signature_names;
  for (const Tensor tensor : candidates) own_names.push_back({tensor.name(), tensor});
  if (!candidates.empty()) {
    for (const Signature& signature : candidates[0].graph().model().signatures()) {
      const auto is_candidate = [&](const auto& entry) { return std::ranges::count(candidates, entry.tensor) > 0; };
      std::ranges::copy_if(signature.inputs, std::back_inserter(signature_names), is_candidate);
      std::ranges::copy_if(signature.outputs, std::back_inserter(signature_names), is_candidate);
    }
  }

  std::vector<std::string> known;
  for (const auto* names : {&own_names, &signature_names}) {
    Tensor found;
    for (const auto& [name, tensor] : *names) {
      known.push_back(name);
      if (name != reference || tensor == found) continue;
      if (found) {
        const auto index_of = [&](Tensor match) { return std::ranges::find(candidates, match) - candidates.begin(); };
        throw UsageError(fmt::format("more than one {} is named '{}'; give its index instead, such as {} or {}", what,
                                     printable(reference), index_of(found), index_of(tensor)));
      }
      found = tensor;
    }
    if (found) return found;
  }

  std::size_t index = 0;
  const auto parsed = std::from_chars(reference.data(), reference.data() + reference.size(), index);
  const bool is_index = parsed.ec == std::errc{} && parsed.ptr == reference.data() + reference.size();
  if (is_index && index < candidates.size()) return candidates[index];
  if (is_index)
    throw UsageError(
        fmt::format("there is no {} {}: the model has {}, counted from 0", what, index, candidates.size()));
  std::string hint = did_you_mean(reference, known);
  constexpr std::size_t most_listed = 8;
  if (hint.empty() && !known.empty() && known.size() <= most_listed)
    hint = printable(fmt::format("; the model has '{}'", fmt::join(known, "', '")));
  throw UsageError(fmt::format("there is no {} named '{}'{}", what, printable(reference), hint));
}

}  // namespace tflpipe
