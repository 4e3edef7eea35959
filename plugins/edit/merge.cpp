// Feeds the outputs of one model into another.

#include <fmt/core.h>

#include "encoding.h"
#include "format/metadata/adoption.h"
#include "format/metadata/half_floats.h"
#include "interface.h"
#include "passes.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/format.h"
#include "transform/transplant.h"
#include "verify/metrics/yardstick.h"

namespace tflpipe::edit {
namespace {

/// For each input of the second model, the first's output that feeds it, or null.
Tensors resolve_feeds(Graph first, Graph second, const Mapping<std::string>& connect) {
  const Tensors outputs = first.outputs();
  const Tensors inputs = second.inputs();
  if (connect.empty()) {
    if (outputs.size() != inputs.size()) {
      throw UsageError(fmt::format(
          "the model has {} outputs and the other {} inputs; say which feeds which with `connect: {{output: input}}`",
          outputs.size(), inputs.size()));
    }
    // Two parts of one model are joined where they were cut, in whichever order they list the tensors.
    const bool names_match = std::ranges::is_permutation(names_of(outputs), names_of(inputs)) &&
                             std::ranges::all_of(inputs, [&](Tensor input) {
                               return std::ranges::count(inputs, input.name(), &Tensor::name) == 1;
                             });
    return names_match ? find_tensors(outputs, names_of(inputs), "output") : outputs;
  }
  Tensors feeds(inputs.size());
  for (const auto& [output, input] : connect) {
    const Tensor fed = find_tensor(inputs, input, "input of the other model");
    Tensor& feed = feeds[std::ranges::find(inputs, fed) - inputs.begin()];
    if (feed) throw UsageError(fmt::format("{} of the other model is fed twice", describe(fed)));
    feed = find_tensor(outputs, output, "output");
  }
  return feeds;
}

/// `output` in the type of `input`.
Tensor adapted(Tensor output, Tensor input, PassContext& context) {
  const bool is_alike = output.type().same_encoding(input.type());
  if (output.shape().sizes() != input.shape().sizes() || (!is_alike && !(holds_reals(output) && holds_reals(input)))) {
    throw UsageError(fmt::format("{} is {}, which cannot feed {} of the other model, {}", describe(output),
                                 to_string(output.type()), describe(input), to_string(input.type())));
  }
  if (is_alike) return output;
  context.note(
      fmt::format("converts {} from {} to {}", describe(output), to_string(output.type()), to_string(input.type())));
  const Tensor result = output.graph().add_tensor(input.type().with_shape(output.shape()));
  add_conversion(output, result);
  return result;
}

std::vector<Op> ops_of_kind(const Model& model, OpCode code) {
  std::vector<Op> found;
  for (const Graph graph : model.graphs())
    std::ranges::copy_if(graph.ops(), std::back_inserter(found), [&](Op op) { return op.is(code); });
  return found;
}

/// Variables are found by name and hash tables by number, across all graphs.
void separate_state(const Model& first, Model& second) {
  Names taken;
  for (const Op handle : ops_of_kind(first, OpCode::VarHandle)) taken.push_back(handle.get(attr::shared_name));
  const std::vector<Op> handles = ops_of_kind(second, OpCode::VarHandle);
  std::string prefix;
  while (
      std::ranges::any_of(handles, [&](Op handle) { return contains(taken, prefix + handle.get(attr::shared_name)); }))
    prefix += "merged/";
  for (const Op handle : handles) handle.set(attr::shared_name, prefix + handle.get(attr::shared_name));

  if (!ops_of_kind(first, OpCode::Hashtable).empty() && !ops_of_kind(second, OpCode::Hashtable).empty()) {
    throw ModelError("both models have hash tables, whose numbers would clash");
  }
}

/// What the two models give when they are run one after the other: the second's outputs, then the first's others.
struct Expectation {
  std::vector<Array> inputs;
  std::vector<Array> outputs;

  Expectation(Graph first, Graph second, const Tensors& feeds) : inputs(seeded_values(first.inputs())) {
    const Tensors results = first.outputs();
    const std::vector<Array> values = Evaluator(first.model()).run(first, inputs);
    std::vector<Array> arguments = seeded_values(second.inputs(), 1);
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      if (feeds[i])
        arguments[i] = metrics::recoded(values[std::ranges::find(results, feeds[i]) - results.begin()], feeds[i].type(),
                                        second.inputs()[i].type());
      else inputs.push_back(arguments[i]);
    }
    outputs = Evaluator(second.model()).run(second, arguments);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!contains(feeds, results[i])) outputs.push_back(values[i]);
    }
  }
};

/// Gives the entries for tensors of the second model the names that its own signature has for them.
void adopt_names(std::vector<Signature::Entry>& entries, const std::vector<Signature::Entry>& theirs,
                 Transplant& transplant) {
  for (const Signature::Entry& their : theirs) {
    const auto entry = std::ranges::find(entries, transplant.copy(their.tensor), &Signature::Entry::tensor);
    if (entry != entries.end() && std::ranges::count(entries, their.name, &Signature::Entry::name) == 0)
      entry->name = their.name;
  }
}

void append(Graph graph, Graph second, const Tensors& feeds, const Tensors& arguments) {
  Transplant transplant(graph);
  Tensors inputs = graph.inputs();
  Tensors kept = graph.outputs();
  std::erase_if(kept, [&](Tensor output) { return contains(feeds, output); });
  Names taken = names_of(inputs);
  std::ranges::copy(names_of(kept), std::back_inserter(taken));
  const auto with_own_name = [&](Tensor source) {
    const Tensor tensor = transplant.copy(source);
    if (!contains(inputs, tensor) && !contains(kept, tensor))
      tensor.set_name(taken.emplace_back(unused_name(source.name(), taken)));
    return tensor;
  };

  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i]) transplant.substitute(second.inputs()[i], arguments[i]);
    else inputs.push_back(with_own_name(second.inputs()[i]));
  }
  for (const Op op : second.ops()) transplant.copy(op);
  Tensors outputs;
  std::ranges::transform(second.outputs(), std::back_inserter(outputs), with_own_name);
  outputs.insert(outputs.end(), kept.begin(), kept.end());
  graph.set_inputs(inputs);
  graph.set_outputs(outputs);

  for (const Signature& theirs : second.model().signatures()) {
    if (theirs.graph != second) continue;
    edit_signatures(graph, [&](Signature& signature) {
      adopt_names(signature.inputs, theirs.inputs, transplant);
      adopt_names(signature.outputs, theirs.outputs, transplant);
    });
  }
}

/// After `append`, which puts the second model's outputs first and its unfed inputs last.
void adopt_metadata(Graph graph, const Model& other, const Tensors& feeds) {
  Tensors outputs = graph.outputs();
  outputs.resize(other.main().outputs().size());
  Tensors inputs;
  auto next = std::ssize(graph.inputs()) - std::ranges::count(feeds, Tensor());
  for (const Tensor feed : feeds) inputs.push_back(feed ? Tensor() : graph.inputs()[next++]);
  metadata::adopt_descriptions(graph, other, {{Side::Input, inputs}, {Side::Output, outputs}});
  if (std::ranges::count(other.metadata(), metadata::half_floats_name, &Metadata::name) == 0)
    metadata::forbid_half_floats(graph.model());
}

void merge(PassContext& context, const Path& path, const Mapping<std::string>& connect) {
  const Graph graph = chosen_graph(context);
  Model other = load_model(path.path);
  share_custom_operators(context.model(), other);
  const Graph second = other.main();
  const Tensors feeds = resolve_feeds(graph, second, connect);
  Tensors arguments(feeds.size());
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i]) arguments[i] = adapted(feeds[i], second.inputs()[i], context);
  }

  std::optional<Expectation> expectation;
  try {
    expectation.emplace(graph, second, feeds);
  } catch (const ModelError& error) {
    context.warn(fmt::format("the two models cannot be run to check the result: {}", error.what()));
  }
  separate_state(context.model(), other);
  const Descriptions descriptions(context.model());
  append(graph, second, feeds, arguments);
  descriptions.write(context);
  adopt_metadata(graph, other, feeds);
  if (expectation) context.expect(graph, expectation->inputs, expectation->outputs);

  if (other.signatures().size() > 1)
    context.warn("only the other model's main graph is taken, not its other signatures");
}

}  // namespace

Pass merge_pass() {
  const Option<Path> model("model", "The model that is to run after this one");
  const Option<Mapping<std::string>> connect(
      "connect", "The other model's inputs by the outputs that feed them; by default all, by name or else in order");
  return {.name = "merge",
          .summary = "Feeds the model's outputs into another model",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {model, connect, signature_option()},
          .run = [=](PassContext& context) { merge(context, context.get(model), context.get(connect)); }};
}

}  // namespace tflpipe::edit
