// Passes that change what inputs, outputs and signatures are called, and their order.

#include <fmt/core.h>

#include "interface.h"
#include "passes.h"
#include "tflpipe/error.h"

namespace tflpipe::edit {
namespace {

void require_distinct(const Names& names, const std::string& name) {
  if (std::ranges::count(names, name) > 1)
    throw UsageError(fmt::format("two inputs or outputs would be named '{}'", printable(name)));
}

void rename_entries(std::vector<Signature::Entry>& entries, const Tensors& renamed) {
  Names names;
  for (Signature::Entry& entry : entries) {
    if (contains(renamed, entry.tensor)) entry.name = entry.tensor.name();
    names.push_back(entry.name);
  }
  for (const Tensor tensor : renamed) require_distinct(names, tensor.name());
}

void rename_io(PassContext& context, const Mapping<std::string>& names) {
  if (names.empty()) throw UsageError("give `names`, such as {old: new}");
  const Graph graph = chosen_graph(context);
  Tensors both = graph.inputs();
  std::ranges::copy(graph.outputs(), std::back_inserter(both));
  // All are found before any is renamed, so that two can swap names.
  Names old_names;
  for (const auto& [old_name, new_name] : names) old_names.push_back(old_name);
  const Tensors renamed = find_tensors(both, old_names, "input or output");
  for (std::size_t i = 0; i < renamed.size(); ++i) renamed[i].set_name(names[i].second);

  Tensors distinct = graph.tensors();
  std::erase_if(distinct, std::not_fn(is_on_interface));
  for (const Tensor tensor : renamed) require_distinct(names_of(distinct), tensor.name());
  edit_signatures(graph, [&](Signature& signature) {
    rename_entries(signature.inputs, renamed);
    rename_entries(signature.outputs, renamed);
  });
}

/// `items` with those whose tensors are in `first` at the front, in that order.
template <class T, class Projection = std::identity>
std::vector<T> reordered(std::vector<T> items, const Tensors& first, Projection tensor_of = {}) {
  std::ranges::stable_sort(
      items, {}, [&](const T& item) { return std::ranges::find(first, std::invoke(tensor_of, item)) - first.begin(); });
  return items;
}

void reorder_io(PassContext& context, const Names& input_names, const Names& output_names) {
  if (input_names.empty() && output_names.empty()) throw UsageError("give `inputs` or `outputs`, in their new order");
  const Graph graph = chosen_graph(context);
  const Tensors inputs = reordered(graph.inputs(), find_tensors(graph.inputs(), input_names, "input"));
  const Tensors outputs = reordered(graph.outputs(), find_tensors(graph.outputs(), output_names, "output"));
  if (inputs == graph.inputs() && outputs == graph.outputs()) return;
  graph.set_inputs(inputs);
  graph.set_outputs(outputs);
  edit_signatures(graph, [&](Signature& signature) {
    if (!input_names.empty()) signature.inputs = reordered(signature.inputs, inputs, &Signature::Entry::tensor);
    if (!output_names.empty()) signature.outputs = reordered(signature.outputs, outputs, &Signature::Entry::tensor);
  });
}

std::vector<Signature::Entry> entries_for(const Tensors& tensors, std::string_view unnamed) {
  std::vector<Signature::Entry> entries;
  Names taken;
  for (const Tensor tensor : tensors) {
    taken.push_back(
        unused_name(tensor.name().empty() ? fmt::format("{}_{}", unnamed, taken.size()) : tensor.name(), taken));
    entries.push_back({taken.back(), tensor});
  }
  return entries;
}

void set_signature(PassContext& context, const std::string& key, const std::optional<std::string>& old_key) {
  Model& model = context.model();
  std::vector<Signature> signatures = model.signatures();
  const auto index = old_key ? find_signature(signatures, *old_key)
                             : std::ranges::find(signatures, model.main(), &Signature::graph) - signatures.begin();
  if (index == signatures.size()) {
    signatures.push_back({.key = {},
                          .graph = model.main(),
                          .inputs = entries_for(model.main().inputs(), "input"),
                          .outputs = entries_for(model.main().outputs(), "output")});
  }
  signatures[index].key = key;
  if (key.empty()) throw UsageError("a signature's name cannot be empty");
  if (std::ranges::count(signatures, key, &Signature::key) > 1) {
    throw UsageError(fmt::format("the model already has a signature '{}'", printable(key)));
  }
  model.set_signatures(signatures);
}

void select_signature(PassContext& context, const std::string& key) {
  Model& model = context.model();
  const Signature signature = model.signatures()[find_signature(model.signatures(), key)];
  model.set_main(signature.graph);
  model.set_signatures({signature});
  model.remove_unused_graphs();
}

}  // namespace

Pass rename_io_pass() {
  const Option<Mapping<std::string>> names("names",
                                           "New names by old ones; an index counts the inputs, then the outputs");
  return {.name = "rename-io",
          .summary = "Renames inputs and outputs, in the signatures too",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {names, signature_option()},
          .run = [=](PassContext& context) { rename_io(context, context.get(names)); }};
}

Pass reorder_io_pass() {
  const Option<Names> inputs("inputs", "The inputs that are to come first, in order");
  const Option<Names> outputs("outputs", "The outputs that are to come first, in order");
  return {.name = "reorder-io",
          .summary = "Puts inputs and outputs in another order",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {inputs, outputs, signature_option()},
          .run = [=](PassContext& context) { reorder_io(context, context.get(inputs), context.get(outputs)); }};
}

Pass set_signature_pass() {
  const Option<std::string> name("name", "What the signature is to be called", "serving_default");
  const Option<std::optional<std::string>> signature("signature", "The signature to rename, if not the main graph's");
  return {.name = "set-signature",
          .summary = "Renames a signature, or adds one to a model that has none",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {name, signature},
          .run = [=](PassContext& context) { set_signature(context, context.get(name), context.get(signature)); }};
}

Pass select_signature_pass() {
  const Option<std::string> signature("signature", "The signature to keep");
  return {.name = "select-signature",
          .summary = "Keeps one signature, as the main graph, and drops the others",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {signature},
          .run = [=](PassContext& context) { select_signature(context, context.get(signature)); }};
}

}  // namespace tflpipe::edit
