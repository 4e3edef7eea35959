#include "verify/data/array_keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "tflpipe/error.h"

namespace tflpipe::data {
namespace {

/// The keys under which the array of an input may stand, the most specific first.
std::vector<std::string> keys_of(Graph graph, int index) {
  const Tensor input = graph.inputs()[index];
  std::vector<std::string> plain{fmt::format("input_{}", index), input.name(), fmt::format("arr_{}", index)};
  std::vector<std::string> keys;
  for (const Signature& signature : graph.model().signatures()) {
    if (signature.graph != graph) continue;
    for (const Signature::Entry& entry : signature.inputs) {
      if (entry.tensor == input) plain.push_back(entry.name);
    }
    for (const std::string& key : plain) keys.push_back(fmt::format("{}/{}", signature.key, key));
  }
  keys.insert(keys.end(), plain.begin(), plain.end());
  return keys;
}

const StoredArray* find_array(const std::vector<StoredArray>& arrays, std::string_view name) {
  const auto found = std::ranges::find(arrays, name, &StoredArray::name);
  return found == arrays.end() ? nullptr : &*found;
}

const StoredArray* find_by_name(const std::vector<StoredArray>& arrays, Tensor input) {
  const StoredArray* match = input.name().empty() ? nullptr : find_array(arrays, input.name());
  for (const Signature& signature : input.graph().model().signatures()) {
    const auto entry = std::ranges::find(signature.inputs, input, &Signature::Entry::tensor);
    if (entry == signature.inputs.end() || entry->name.empty()) continue;
    if (const StoredArray* own = find_array(arrays, signature.key + '/' + entry->name)) return own;
    if (match == nullptr) match = find_array(arrays, entry->name);
  }
  return match;
}

/// Whether every input has an array under a name of its own. Keras names its first input `input_1`, so names and
/// positions must not be mixed where names alone will do.
std::vector<const StoredArray*> match_by_name(const std::vector<StoredArray>& arrays, Graph graph,
                                              std::span<const Tensor> fed_back) {
  std::vector<const StoredArray*> matches;
  for (const Tensor input : graph.inputs()) {
    const StoredArray* match = find_by_name(arrays, input);
    if (match == nullptr ? std::ranges::count(fed_back, input) == 0 : std::ranges::count(matches, match) > 0) return {};
    matches.push_back(match);
  }
  return matches;
}

/// The names under which a file may hold what is not for this graph's inputs: labels, results, other graphs' inputs.
std::set<std::string> other_names(Graph graph) {
  std::set<std::string> names{"labels"};
  const auto add_outputs = [&](Graph owner, const std::string& prefix) {
    for (std::size_t index = 0; index < owner.outputs().size(); ++index) {
      names.insert({fmt::format("{}output_{}", prefix, index), prefix + owner.outputs()[index].name()});
    }
  };
  const auto add_inputs = [&](Graph owner) {
    for (int index = 0; owner != graph && index < std::ssize(owner.inputs()); ++index) {
      for (std::string& key : keys_of(owner, index)) names.insert(std::move(key));
    }
  };
  add_outputs(graph.model().main(), "");
  add_inputs(graph.model().main());
  for (const Signature& signature : graph.model().signatures()) {
    add_outputs(signature.graph, "");
    add_outputs(signature.graph, signature.key + '/');
    add_inputs(signature.graph);
    for (const Signature::Entry& entry : signature.outputs)
      names.insert({entry.name, signature.key + '/' + entry.name});
  }
  names.erase("");
  return names;
}

/// `arr_0`, `arr_1`, ..., as far as they go.
std::vector<const StoredArray*> unnamed_arrays(const std::vector<StoredArray>& arrays) {
  std::unordered_map<std::string_view, const StoredArray*> by_name;
  for (const StoredArray& array : arrays) by_name.emplace(array.name(), &array);
  std::vector<const StoredArray*> series;
  for (auto next = by_name.find("arr_0"); next != by_name.end();
       next = by_name.find(fmt::format("arr_{}", series.size()))) {
    series.push_back(next->second);
  }
  return series;
}

/// The arrays of the only input that needs any, where their names do not matter; none if they do.
std::vector<const StoredArray*> arrays_of_lone_input(const std::vector<StoredArray>& arrays, Graph graph) {
  std::vector<const StoredArray*> series = unnamed_arrays(arrays);
  if (series.size() > graph.inputs().size()) return series;
  const auto is_data = [](const StoredArray& array) { return array.name() != "labels"; };
  if (std::ranges::count_if(arrays, is_data) != 1) return {};
  return {&*std::ranges::find_if(arrays, is_data)};
}

const StoredArray* match_by_key(const std::vector<StoredArray>& arrays, Graph graph, int index) {
  for (const std::string& key : keys_of(graph, index)) {
    if (const StoredArray* array = key.empty() ? nullptr : find_array(arrays, key)) return array;
  }
  return nullptr;
}

std::string names_of(const std::vector<StoredArray>& arrays) {
  constexpr std::size_t most_named = 12;
  if (arrays.empty()) return "no arrays";
  if (arrays[0].name().empty()) return "one array with no name";
  std::string names;
  for (const StoredArray& array : std::span(arrays).first(std::min(arrays.size(), most_named))) {
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", printable(array.name()));
  }
  return arrays.size() > most_named ? names + ", ..." : names;
}

}  // namespace

Tensor input_keyed(Graph graph, const std::string& key) {
  const std::vector<Tensor> inputs = graph.inputs();
  if (const auto named = std::ranges::find(inputs, key, &Tensor::name); named != inputs.end()) return *named;
  for (int index = 0; index < std::ssize(inputs); ++index) {
    if (std::ranges::count(keys_of(graph, index), key) > 0) return inputs[index];
  }
  return {};
}

ArrayRoles roles_of(const std::vector<StoredArray>& arrays, Graph graph, std::span<const Tensor> fed_back,
                    const std::string& path) {
  const std::vector<Tensor> inputs = graph.inputs();
  const auto needs_data = [&](Tensor input) { return std::ranges::count(fed_back, input) == 0; };
  const auto lone = std::ranges::count_if(inputs, needs_data) == 1 ? arrays_of_lone_input(arrays, graph)
                                                                   : std::vector<const StoredArray*>{};
  const std::vector<const StoredArray*> named = match_by_name(arrays, graph, fed_back);

  ArrayRoles roles;
  std::set<const StoredArray*> used;
  for (int index = 0; index < std::ssize(inputs); ++index) {
    std::vector<const StoredArray*>& own = roles.inputs.emplace_back();
    const StoredArray* match = named.empty() ? match_by_key(arrays, graph, index) : named[index];
    // State that has no array under its tensor's name may have one under another key.
    if (match == nullptr && !named.empty()) {
      match = match_by_key(arrays, graph, index);
      if (std::ranges::count(named, match) > 0) match = nullptr;
    }
    if (lone.empty() && match != nullptr) own = {match};
    else if (needs_data(inputs[index])) own = lone;
    if (own.empty() && needs_data(inputs[index])) {
      throw UsageError(fmt::format("{} has no array for {}: name one 'input_{}' or as the tensor (the file holds {})",
                                   printable(path), describe(inputs[index]), index, names_of(arrays)));
    }
    used.insert(own.begin(), own.end());
  }

  const std::set<std::string> others = other_names(graph);
  for (const StoredArray& array : arrays) {
    if (used.contains(&array)) continue;
    if (array.name() == "labels") roles.labels = &array;
    if (!others.contains(array.name())) roles.spare.push_back(&array);
  }
  return roles;
}

}  // namespace tflpipe::data
