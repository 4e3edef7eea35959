#include "interface.h"

#include <fmt/core.h>

#include "tflpipe/error.h"
#include "tflpipe/kernel.h"
#include "tflpipe/samples.h"

namespace tflpipe::edit {

Option<std::optional<std::string>> signature_option() {
  return {"signature", "The signature whose graph to edit, if not the main graph"};
}

Graph chosen_graph(const PassContext& context) {
  const std::optional<std::string> key = context.get(signature_option());
  const std::vector<Signature> signatures = context.model().signatures();
  return key ? signatures[find_signature(signatures, *key)].graph : context.model().main();
}

std::size_t find_signature(const std::vector<Signature>& signatures, const std::string& key) {
  Names keys;
  std::string listed;
  for (const Signature& signature : signatures) {
    if (signature.key == key) return keys.size();
    listed += fmt::format("{}'{}'", keys.empty() ? "" : ", ", printable(signature.key));
    keys.push_back(signature.key);
  }
  std::string hint = did_you_mean(key, keys);
  if (hint.empty()) hint = fmt::format("; the model has {}", keys.empty() ? "none" : listed);
  throw UsageError(fmt::format("there is no signature '{}'{}", printable(key), hint));
}

bool is_on_interface(Tensor tensor) { return tensor.is_graph_input() || tensor.is_graph_output(); }

Tensors find_tensors(const Tensors& candidates, const Names& references, std::string_view what) {
  Tensors found;
  for (const std::string& reference : references) {
    const Tensor tensor = find_tensor(candidates, reference, what);
    if (contains(found, tensor)) throw UsageError(fmt::format("{} is given twice", describe(tensor)));
    found.push_back(tensor);
  }
  return found;
}

Tensors chosen_tensors(Graph graph, Side side, const Names& named, bool (*suits)(Tensor), std::string_view needs) {
  Tensors both = graph.inputs();
  std::ranges::copy(graph.outputs(), std::back_inserter(both));
  const Tensors wanted = find_tensors(both, named, "input or output");
  Tensors chosen;
  for (const Tensor tensor : tensors_on(side, graph)) {
    if (contains(wanted, tensor) && !suits(tensor)) {
      throw UsageError(fmt::format("{} is {}, but must {}", describe(tensor), to_string(tensor.type()), needs));
    }
    if ((named.empty() ? suits(tensor) : contains(wanted, tensor)) && !contains(chosen, tensor))
      chosen.push_back(tensor);
  }
  return chosen;
}

void hand_over(Descriptions& descriptions, Side side, Tensor old, Tensor replacement, std::string_view suffix) {
  descriptions.hand_over(side, old, replacement);
  const Graph graph = old.graph();
  const Tensors listed = tensors_on(side, graph);
  for (int index = 0; index < std::ssize(listed); ++index) {
    if (listed[index] != old) continue;
    if (side == Side::Input) graph.replace_input(index, replacement);
    else graph.replace_output(index, replacement);
  }
  replacement.set_name(old.name());
  if (!is_on_interface(old))
    old.set_name(unused_name(fmt::format("{}_{}", old.name(), suffix), names_of(graph.tensors())));
}

void edit_signatures(Graph graph, const std::function<void(Signature&)>& edit) {
  std::vector<Signature> signatures = graph.model().signatures();
  if (std::ranges::count(signatures, graph, &Signature::graph) == 0) return;
  for (Signature& signature : signatures) {
    if (signature.graph == graph) edit(signature);
  }
  graph.model().set_signatures(signatures);
}

std::string unused_name(const std::string& wanted, const Names& taken) {
  std::string name = wanted;
  for (int number = 2; contains(taken, name); ++number) name = fmt::format("{}_{}", wanted, number);
  return name;
}

Names names_of(const Tensors& tensors) {
  Names names;
  names.reserve(tensors.size());
  for (const Tensor tensor : tensors) names.push_back(tensor.name());
  return names;
}

void share_custom_operators(const Model& known, Model& model) {
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) {
      const CustomOperator* definition = op.is(OpCode::Custom) ? known.find_operator(op.custom_name()) : nullptr;
      if (definition != nullptr) model.define_operator(op.custom_name(), *definition);
    }
  }
}

std::vector<Array> seeded_values(const Tensors& tensors, int round) {
  std::vector<Array> values;
  values.reserve(tensors.size());
  for (const Tensor tensor : tensors) {
    values.push_back(seeded_value(tensor, tensor.shape().fixed(), (round * tensors.size()) + values.size()));
  }
  return values;
}

}  // namespace tflpipe::edit
