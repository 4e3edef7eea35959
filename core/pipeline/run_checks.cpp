#include "pipeline/run_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe {

void RunChecks::check_whole_runs(const std::vector<Trial>& trials) {
  Evaluator in_order = evaluator_.fork();
  for (const Trial& trial : trials) {
    Evaluator apart = evaluator_.fork();
    Trial again;
    again.seed = trial.seed;
    for (const Graph graph : entry_graphs(change_.after())) {
      std::vector<Array> inputs;
      for (const Tensor input : graph.inputs()) inputs.push_back(trial.value(input));
      const bool was_recorded =
          change_.before().graph(graph.id()) && std::ranges::all_of(inputs, &Array::operator bool);
      if (!was_recorded || promises_.has_example(graph)) continue;
      again.record(trial.resized ? apart : in_order, graph, inputs);
      compare_calls(graph, trial, again);
    }
  }
}

void RunChecks::compare_calls(Graph graph, const Trial& trial, const Trial& again) {
  for (const Op op : graph.ops()) {
    const Op old = change_.before().counterpart(op);
    if (const std::string* failure = again.failure(op); failure != nullptr && !(old && trial.failure(old) != nullptr)) {
      if (!old) return evidence_.add_gap(fmt::format("{} is new, and cannot be evaluated: {}", describe(op), *failure));
      throw CheckError(fmt::format("{} no longer runs: {}", describe(op), *failure));
    }
    for (const Tensor output : op.outputs()) {
      const auto [expected, expected_type] = promises_.promised(output, trial);
      if (!expected || !again.value(output) || output.dtype() == DType::Resource) continue;
      evidence_.require_equal(output, compare(expected, expected_type, again.value(output), output.type(), tolerance_));
      if (!change_.is_kept(op) || output.is_graph_output()) evidence_.note_compared(output, expected);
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

void RunChecks::refuse(Graph graph, const ModelError& error) const {
  const std::string message = std::string("the model no longer runs: ") + error.what();
  try {
    const Graph old = change_.before().graph(graph.id());
    if (old) Evaluator(change_.before()).run(old, seeded_inputs(old, 0, telling_sizes(old)));
  } catch (const NoKernelError&) {
    throw CheckError(message);
  } catch (const ModelError& earlier) {
    if (std::string_view(earlier.what()) == error.what())
      throw Error("the model cannot run: " + std::string(error.what()), 3);
  }
  throw CheckError(message);
}

void RunChecks::check_example(const PassClaims::Example& example) {
  const std::vector<Tensor> outputs = example.graph.outputs();
  if (outputs.size() != example.outputs.size())
    throw Error("an example given to expect() has the wrong number of outputs");
  try {
    const std::vector<Array> results = evaluator_.fork().run(example.graph, example.inputs);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const TensorType& type = outputs[index].type();
      evidence_.require_equal(outputs[index], compare(example.outputs[index], type, results[index], type, tolerance_));
      evidence_.note_compared(outputs[index], example.outputs[index]);
    }
  } catch (const NoKernelError& error) {
    evidence_.add_gap(error.what());
  } catch (const ModelError& error) {
    refuse(example.graph, error);
  }
}

void RunChecks::check_resized_model() {
  for (const Graph graph : entry_graphs(change_.after())) {
    if (!change_.touches(graph) || promises_.has_example(graph)) continue;
    try {
      evaluator_.fork().run(graph, seeded_inputs(graph, 0));
      evidence_.add_gap("the model runs on its new inputs, but there are no earlier values to compare with");
    } catch (const NoKernelError& error) {
      evidence_.add_gap(error.what());
    } catch (const ModelError& error) {
      refuse(graph, error);
    }
  }
}

}  // namespace tflpipe
