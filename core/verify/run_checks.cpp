#include "verify/run_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tflpipe/error.h"

namespace tflpipe {

namespace {

// A lone value tells something unless it is where activations and scores saturate.
bool is_informative(const Variety& variety, const TensorType& type) {
  const std::optional<float> value = variety.only_value();
  if (variety.is_informative() || !value) return variety.is_informative();
  if (!type.is_quantized()) return *value != 0 && std::abs(*value) != 1;
  const IntegerRange range = range_of(type.dtype);
  const auto step = static_cast<std::int64_t>(*value);
  return step != range.min && step != range.max && step != type.quantization.zero_point();
}

}  // namespace

void RunChecks::repeat_call(const Trial& trial) {
  Evaluator apart = evaluator_.fork();
  Trial again;
  again.seed = trial.seed;
  again.keeps = trial.keeps;
  for (const Graph graph : entry_graphs(change_.after())) {
    std::vector<Array> inputs;
    for (const Tensor input : graph.inputs()) inputs.push_back(trial.value(input));
    const bool was_recorded = change_.before().graph(graph.id()) && std::ranges::all_of(inputs, &Array::operator bool);
    if (!was_recorded || promises_.has_example(graph)) continue;
    again.record(trial.resized ? apart : in_order_, graph, inputs);
    compare_calls(graph, trial, again);
  }
}

void RunChecks::compare_calls(Graph graph, const Trial& trial, const Trial& again) {
  for (const Op op : graph.ops()) {
    const Op old = change_.before().counterpart(op);
    if (const std::string* failure = again.failure(op); failure != nullptr && !(old && trial.failure(old) != nullptr)) {
      if (!old) return evidence_.add_gap(cannot_evaluate(op, *failure));
      throw CheckError(fmt::format("{} no longer runs: {}", describe(op), *failure));
    }
    for (const Tensor output : op.outputs()) {
      const auto [expected, expected_type] = promises_.promised(output, trial);
      if (!expected || !again.value(output) || output.dtype() == DType::Resource) continue;
      evidence_.require_equal(output, compare(expected, expected_type, again.value(output), output.type(), tolerance_));
      if (!change_.is_kept(op)) evidence_.note_compared(promises_.original(output), output, expected);
      else if (output.is_graph_output()) evidence_.count_compared(output);
    }
  }
  const std::vector<Tensor> old_outputs = change_.before().graph(graph.id()).outputs();
  for (std::size_t index = 0; promises_.claims().fidelity != Fidelity::ReshapesInterface && index < old_outputs.size();
       ++index) {
    const Tensor output = graph.outputs()[index];
    const Array expected = held_value(old_outputs[index], trial);
    const Array actual = held_value(output, again);
    if (expected && actual)
      evidence_.require_equal(output, compare(expected, old_outputs[index].type(), actual, output.type(), tolerance_));
  }
}

void RunChecks::check_example(const PassClaims::Example& example) {
  const std::vector<Tensor> outputs = example.graph.outputs();
  if (outputs.size() != example.outputs.size())
    throw Error("an example given to expect() has the wrong number of outputs");
  std::vector<Array> results;
  try {
    results = evaluator_.fork().run(example.graph, example.inputs);
  } catch (const NoKernelError& error) {
    return evidence_.add_gap({error.what()});
  } catch (const ModelError& error) {
    throw CheckError(std::string("the model no longer runs: ") + error.what());
  }
  std::vector<Variety>& varieties = examples_[example.graph.id()];
  varieties.resize(outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const TensorType& type = outputs[index].type();
    evidence_.require_equal(outputs[index], compare(example.outputs[index], type, results[index], type, tolerance_));
    evidence_.count_compared(outputs[index]);
    varieties[index].add(example.outputs[index], type);
  }
}

bool RunChecks::is_shown(Graph graph) const {
  const auto varieties = examples_.find(graph.id());
  if (varieties == examples_.end()) return false;
  for (std::size_t index = 0; const Tensor output : graph.outputs()) {
    if (is_informative(varieties->second[index++], output.type())) return true;
  }
  return false;
}

}  // namespace tflpipe
