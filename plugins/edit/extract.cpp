// Passes that make inner tensors inputs or outputs.

#include <fmt/core.h>

#include <unordered_set>

#include "interface.h"
#include "ops/definition.h"
#include "passes.h"
#include "targets/operands.h"
#include "tflpipe/error.h"

namespace tflpipe::edit {
namespace {

/// The operators that some outputs need: those that they are computed by, and those that write state which these read.
class Needs {
 public:
  Needs(Graph graph, const Tensors& outputs) {
    for (const Tensor output : outputs) add(output.producer());
    const std::vector<Op> ops = graph.ops();
    for (std::size_t known = 0; known != ops_.size();) {
      known = ops_.size();
      for (const Op op : ops) {
        if (writes_needed_state(op)) add(op);
      }
    }
  }

  bool operator()(Op op) const { return ops_.contains(op); }

 private:
  void add(Op root) {
    for (std::vector pending{root}; !pending.empty();) {
      const Op op = pending.back();
      pending.pop_back();
      if (!op || !ops_.insert(op).second) continue;
      if (has_property(op, Property::NamesResource)) resources_.push_back(op.attributes());
      may_read_any_ = may_read_any_ || reads_resources(op.subgraphs());
      for (const Tensor input : op.inputs()) pending.push_back(input.producer());
    }
  }

  /// The graph of a CALL_ONCE does not count: it only sets first values.
  static bool reads_resources(const std::vector<Graph>& graphs) {
    return std::ranges::any_of(graphs, [](Graph graph) {
      return std::ranges::any_of(graph.ops(), [](Op op) {
        return has_property(op, Property::ReadsResource) || reads_resources(op.subgraphs());
      });
    });
  }

  static bool writes_resources(Op op) {
    return has_property(op, Property::WritesResource) || std::ranges::any_of(op.subgraphs(), [](Graph graph) {
             return std::ranges::any_of(graph.ops(), writes_resources);
           });
  }

  bool writes_needed_state(Op op) const {
    if (!writes_resources(op) || (resources_.empty() && !may_read_any_)) return false;
    const Op handle = op.subgraphs().empty() ? op.input(0).producer() : Op{};
    return may_read_any_ || !handle || contains(resources_, handle.attributes());
  }

  std::unordered_set<Op> ops_;
  /// A resource is known by the options of its handle.
  std::vector<Attributes> resources_;
  bool may_read_any_ = false;
};

void require_value(Tensor tensor, std::string_view role) {
  const char* kind = tensor.dtype() == DType::Resource || tensor.is_variable() ? "state"
                     : tensor.is_constant()                                    ? "a constant"
                     : !tensor.producer() && !tensor.is_graph_input()          ? "never computed"
                                                                               : nullptr;
  if (kind != nullptr) throw UsageError(fmt::format("{} is {}, so it cannot be an {}", describe(tensor), kind, role));
}

void detach_from_producer(Tensor tensor) {
  if (const Op producer = tensor.producer())
    producer.set_output(targets::output_index(tensor), tensor.graph().add_tensor(tensor.type()));
}

void keep_only_signatures_of(Graph graph, PassContext& context) {
  Model& model = context.model();
  std::vector<Signature> signatures = model.signatures();
  for (const Signature& signature : signatures) {
    if (signature.graph != graph) context.note(fmt::format("dropped the signature '{}'", printable(signature.key)));
  }
  if (std::erase_if(signatures, [&](const Signature& signature) { return signature.graph != graph; }) > 0)
    model.set_signatures(signatures);
  model.set_main(graph);
  model.remove_unused_graphs();
}

bool keeps_ranking(Op op) {
  return has_trait(op, Trait::Reshapes) || has_property(op, Property::Converts) ||
         has_property(op, Property::Increasing) || has_property(op, Property::NormalizesExponentials);
}

/// A part that ends just before a classifier's last steps still scores the same classes.
void pass_labels_back(Descriptions& descriptions, Tensor old_output, const Tensors& outputs) {
  const Shape& shape = old_output.shape();
  for (Tensor tensor = old_output; keeps_ranking(tensor.producer());) {
    tensor = tensor.producer().input(0);
    if (shape.rank() == 0 || tensor.shape().rank() == 0 || tensor.shape()[-1] != shape[-1]) return;
    if (contains(outputs, tensor)) descriptions.share_labels(old_output, tensor);
  }
}

void extract(PassContext& context, const Names& input_names, const Names& output_names) {
  if (input_names.empty() && output_names.empty())
    throw UsageError("give `inputs` or `outputs`, where the model is to be cut");
  const Graph graph = chosen_graph(context);
  Tensors inputs = find_tensors(graph.tensors(), input_names, "tensor");
  const Tensors outputs =
      output_names.empty() ? graph.outputs() : find_tensors(graph.tensors(), output_names, "tensor");
  for (const Tensor input : inputs) require_value(input, "input");
  for (const Tensor output : output_names.empty() ? Tensors{} : outputs) require_value(output, "output");

  Descriptions descriptions(context.model());
  for (const Tensor old_output : graph.outputs()) pass_labels_back(descriptions, old_output, outputs);
  std::ranges::for_each(inputs, detach_from_producer);
  graph.set_outputs(outputs);
  const Needs is_needed(graph, outputs);
  for (const Op op : graph.ops()) {
    if (!is_needed(op)) graph.remove(op);
  }

  const auto is_used = [](Tensor tensor) { return !tensor.uses().empty() || tensor.is_graph_output(); };
  for (const Tensor input : inputs) {
    if (!is_used(input)) context.warn(fmt::format("the outputs do not depend on {}", describe(input)));
  }
  for (const Tensor input : graph.inputs()) {
    if (!is_used(input) || contains(inputs, input)) continue;
    if (!input_names.empty())
      context.warn(fmt::format("the outputs also need {}, which stays an input", describe(input)));
    inputs.push_back(input);
  }
  graph.set_inputs(inputs);
  graph.remove_dead_code();
  keep_only_signatures_of(graph, context);
  descriptions.write(context);
}

void expose(PassContext& context, const Names& names) {
  if (names.empty()) throw UsageError("give `tensors`, the ones to add to the outputs");
  const Graph graph = chosen_graph(context);
  for (const Tensor tensor : find_tensors(graph.tensors(), names, "tensor")) {
    if (tensor.is_graph_output()) continue;
    require_value(tensor, "output");
    graph.add_output(tensor);
  }
}

}  // namespace

Pass extract_pass() {
  const Option<Names> inputs("inputs",
                             "The tensors that the part starts from; it also keeps the old inputs that it needs");
  const Option<Names> outputs("outputs", "The tensors that the part ends in, if not the model's outputs");
  return {.name = "extract",
          .summary = "Cuts out a part of the model",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {inputs, outputs, signature_option()},
          .run = [=](PassContext& context) { extract(context, context.get(inputs), context.get(outputs)); }};
}

Pass expose_pass() {
  const Option<Names> tensors("tensors", "The tensors to add to the outputs");
  return {.name = "expose",
          .summary = "Makes inner tensors outputs too",
          .fidelity = Fidelity::ReshapesInterface,
          .options = {tensors, signature_option()},
          .run = [=](PassContext& context) { expose(context, context.get(tensors)); }};
}

}  // namespace tflpipe::edit
