// Writes a model of one operator for each of the chosen ones.

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <cctype>

#include "interface.h"
#include "passes.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"
#include "transform/transplant.h"

namespace tflpipe::edit {
namespace {

Array weights_value(Tensor tensor) {
  if (tensor.is_constant()) return tensor.value();
  return evaluate(tensor.producer(), std::vector{weights_value(tensor.producer().input(0))}).front();
}

/// The value of an operand that the model computes, but that is the same on every call; else no array.
Array fixed_value(Tensor tensor, const InferredTensor& inferred) {
  if (!tensor.producer()) return {};
  if (lowering::constant_behind(tensor)) return weights_value(tensor);
  if (!inferred.elements) return {};
  std::vector<std::int64_t> values;
  for (const Dim element : *inferred.elements) values.push_back(element.size);
  return Array::from_ints(tensor.dtype(), inferred.shape->fixed(), values);
}

Model model_of(Op op, const std::vector<InferredTensor>& inferred) {
  Model model;
  const Graph graph = model.main();
  Transplant transplant(graph);
  Tensors seen;
  for (const Tensor input : op.inputs()) {
    if (!input || input.is_constant() || input.is_variable() || contains(seen, input)) continue;
    seen.push_back(input);
    if (const Array value = fixed_value(input, inferred[input.id()]))
      transplant.substitute(input, graph.add_constant(value, input.quantization(), input.name()));
    else graph.add_input(transplant.copy(input));
  }
  transplant.copy(op);
  graph.set_outputs(transplant.copy(op.outputs()));
  return model;
}

/// Whether the written model could be compared with the operator in its place. Throws CheckError if they differ.
bool check_part(Op op, const Bytes& file, const std::vector<InferredTensor>& inferred) {
  Model part = read_tflite(file);
  share_custom_operators(op.graph().model(), part);
  const Tensors inputs = part.main().inputs();
  const std::vector<Array> values = seeded_values(inputs);
  std::vector<Array> operands(op.input_count());
  for (int index = 0; index < op.input_count(); ++index) {
    const auto place = std::ranges::find(inputs, part.main().ops().front().input(index));
    if (place != inputs.end()) operands[index] = values[place - inputs.begin()];
    else if (op.input(index)) operands[index] = fixed_value(op.input(index), inferred[op.input(index).id()]);
  }

  std::vector<Array> expected;
  try {
    expected = Evaluator(op.graph().model()).run(op, operands);
  } catch (const ModelError&) {
    return false;
  }
  if (Evaluator(part).run(part.main(), values) != expected)
    throw CheckError(fmt::format("{} gives other values in a model of its own", describe(op)));
  return true;
}

bool can_stand_alone(Op op) {
  const auto is_handle = [](Tensor tensor) {
    return tensor && (tensor.dtype() == DType::Resource || tensor.dtype() == DType::Variant);
  };
  return op.output_count() > 0 && std::ranges::none_of(op.inputs(), is_handle) &&
         std::ranges::none_of(op.outputs(), is_handle);
}

/// A custom operator's name is the user's text.
std::string file_name_of(std::string kind) {
  std::ranges::replace_if(kind, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return kind.substr(0, 64);
}

std::vector<Op> chosen_ops(Graph graph, const Names& kinds, const Names& references) {
  const std::vector<Op> ops = graph.ops();
  Names present;
  Tensors results;
  for (const Op op : ops) {
    present.push_back(boost::to_upper_copy(op.kind()));
    // An operator with no result still takes up its index.
    results.push_back(op.output() ? op.output() : graph.tensors().front());
  }
  std::vector<Op> chosen;
  for (const std::string& kind : kinds) {
    const std::size_t before = chosen.size();
    std::ranges::copy_if(ops, std::back_inserter(chosen), [&](Op op) { return boost::iequals(op.kind(), kind); });
    if (chosen.size() == before)
      throw UsageError(
          fmt::format("the model has no {}{}", printable(kind), did_you_mean(boost::to_upper_copy(kind), present)));
  }
  for (const Tensor result : find_tensors(results, references, "operator")) chosen.push_back(result.producer());
  if (kinds.empty() && references.empty()) {
    std::ranges::copy_if(ops, std::back_inserter(chosen),
                         [](Op op) { return can_stand_alone(op) && !lowering::constant_behind(op.output()); });
  }
  return chosen;
}

void split_ops(PassContext& context, const Names& kinds, const Names& references) {
  const Graph graph = chosen_graph(context);
  const std::vector<Op> ops = graph.ops();
  const std::vector<Op> chosen = chosen_ops(graph, kinds, references);
  const std::vector<InferredTensor> inferred = infer_shapes(graph);
  Value::List parts;
  for (std::size_t index = 0; index < ops.size(); ++index) {
    const Op op = ops[index];
    if (!contains(chosen, op)) continue;
    if (!can_stand_alone(op))
      throw UsageError(fmt::format("{} works on the model's state, so it cannot run alone", describe(op)));
    const Bytes file = write_tflite(model_of(op, inferred));
    const std::string suffix = fmt::format(".ops/{:03}_{}.tflite", index, file_name_of(op.kind()));
    parts.emplace_back(Value::Map{{"file", context.stem() + suffix},
                                  {"index", index},
                                  {"type", op.kind()},
                                  {"output", op.output().name()},
                                  {"macs", macs(op)},
                                  {"verified", check_part(op, file, inferred)}});
    context.add_product(suffix, file);
    context.progress("splitting", parts.size(), chosen.size());
  }
  context.note(fmt::format("{} models of one operator in {}.ops/", parts.size(), printable(context.stem())));
  context.report("models", parts);
}

}  // namespace

Pass split_ops_pass() {
  const Option<Names> types("types", "Choose all operators of these types, such as CONV_2D");
  const Option<Names> ops("ops", "Choose these operators, by index or by the name of their first output");
  return {.name = "split-ops",
          .summary = "Writes a runnable model for each operator, or each chosen one, to <stem>.ops/",
          .options = {types, ops, signature_option()},
          .run = [=](PassContext& context) { split_ops(context, context.get(types), context.get(ops)); }};
}

}  // namespace tflpipe::edit
