#include "pipeline/step_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "graph/effects.h"
#include "pipeline/cancellation.h"
#include "pipeline/run_checks.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

bool fits(const Array& value, const TensorType& type) {
  const auto same_size = [](Dim actual, Dim stored) { return stored.dynamic || actual.size == stored.size; };
  return value.dtype() == type.dtype &&
         (!type.shape.has_rank() || std::ranges::equal(value.shape().dims(), type.shape.dims(), same_size));
}

class StepCheck {
 public:
  StepCheck(const ModelChange& change, const PassClaims& claims, const Tolerance& tolerance)
      : change_(change),
        claims_(claims),
        tolerance_(tolerance),
        evaluator_(change.after()),
        promises_(change, claims) {}

  StepFindings run(std::vector<Trial>& trials) {
    RunChecks runs(promises_, tolerance_, evaluator_, evidence_);
    for (const PassClaims::Example& example : claims_.examples) runs.check_example(example);
    const std::size_t recorded = trials.size();
    std::erase_if(trials, [&](const Trial& trial) { return !still_fits(trial); });
    if (trials.empty()) runs.check_resized_model();
    needs_whole_run_ = change_.reorders_effects();
    for (Trial& trial : trials) {
      doubtful_.clear();
      for (const Graph graph : change_.after().graphs()) {
        if (change_.touches(graph) && change_.before().graph(graph.id())) check_graph(graph, trial);
      }
    }
    if (needs_whole_run_ && !replaced_unrunnable_) runs.check_whole_runs(trials);
    if (trials.size() < recorded || values_outdated_ || needs_whole_run_) trials.clear();
    for (Trial& trial : trials) trial.keep_only(change_.after());
    StepFindings findings = evidence_.conclude();
    if (needs_whole_run_ && replaced_unrunnable_)
      findings.gaps.emplace_back("operators with effects changed, in a model that cannot be run whole");
    return findings;
  }

 private:
  bool still_fits(const Trial& trial) const {
    for (const Graph graph : entry_graphs(change_.after())) {
      for (const Tensor input : graph.inputs()) {
        const Tensor old = change_.before().counterpart(input);
        if (old && old.is_graph_input() && old.type() == input.type()) continue;
        if (const Array value = promises_.promised(input, trial).first; value && !fits(value, input.type()))
          return false;
      }
    }
    return true;
  }

  // An operator that could not run gave seeded values. If it is gone, so is the meaning of what followed from them.
  void doubt_what_followed_stand_ins(Graph old, const Trial& trial) {
    if (trial.failure_count() == 0) return;
    for (const Op op : old.ops()) {
      const Op now = change_.after().counterpart(op);
      const std::string* failure = now && same_operation(op, now) ? nullptr : trial.failure(op);
      const bool is_random = draws_numbers(op.code());
      if (failure != nullptr && !is_random && claims_.fidelity != Fidelity::ReshapesInterface)
        replaced_unrunnable_ = true;
      const auto is_lost = [&](Tensor input) {
        return input && doubtful_.contains(input) && !change_.after().counterpart(input);
      };
      const std::vector<Tensor> inputs = op.inputs();
      const auto lost = std::ranges::find_if(inputs, is_lost);
      if ((failure == nullptr || is_random) && lost == inputs.end()) continue;
      const std::string reason = failure != nullptr
                                     ? fmt::format("{} changed, and cannot be evaluated: {}", describe(op), *failure)
                                     : doubtful_[*lost];
      for (const Tensor output : op.outputs()) doubtful_[output] = reason;
    }
  }

  void check_graph(Graph graph, Trial& trial) {
    const Graph old = change_.before().graph(graph.id());
    doubt_what_followed_stand_ins(old, trial);
    feed_inputs(graph, trial);
    for (const Op op : graph.ops()) {
      if (!change_.is_kept(op)) check_op(op, trial);
    }
    check_outputs(old, graph, trial);
  }

  void feed_inputs(Graph graph, Trial& trial) {
    const std::vector<Tensor> old_inputs = change_.before().graph(graph.id()).inputs();
    const bool by_position =
        claims_.fidelity != Fidelity::ReshapesInterface && old_inputs.size() == graph.inputs().size();
    std::vector<Array> values;
    for (const Tensor input : graph.inputs()) {
      Array value = promises_.promised(input, trial).first;
      if (by_position && !promises_.is_related(input)) {
        const Tensor old = old_inputs[values.size()];
        // A subgraph's inputs that changed places did so together with its callers, if the pass is right.
        if (old.id() != input.id()) needs_whole_run_ = true;
        if (!value && old.type() == input.type()) value = trial.value(old);
      }
      if (!value) {
        doubtful_[input] = fmt::format("the input {} is new, and nothing relates it to the old ones", describe(input));
        value = seeded_value(input, input.shape().fixed(), trial.seed + input.id());
      }
      values.push_back(std::move(value));
    }
    for (std::size_t index = 0; const Tensor input : graph.inputs()) trial.set(input, values[index++]);
  }

  // If only an operator's wiring changed and its inputs hold what they did, so do its results, kernel or no kernel.
  std::optional<std::vector<Array>> carried_results(Op op, const Trial& trial) {
    const Op old = change_.before().counterpart(op);
    const auto same_encoding = [](Tensor a, Tensor b) { return a && b ? a.type().same_encoding(b.type()) : !a && !b; };
    if (!old || !same_operation(old, op) || !std::ranges::equal(old.inputs(), op.inputs(), same_encoding) ||
        !std::ranges::equal(old.outputs(), op.outputs(), same_encoding) ||
        !std::ranges::equal(old.intermediates(), op.intermediates(), same_encoding)) {
      return std::nullopt;
    }
    std::vector<std::pair<Tensor, Array>> compared;
    for (int index = 0; index < op.input_count(); ++index) {
      const Tensor was = old.input(index);
      const Tensor input = op.input(index);
      if (!input) continue;
      const bool is_same = was.id() == input.id() && was.is_constant() == input.is_constant() &&
                           (!input.is_constant() || was.shape() == input.shape());
      if (is_same && !input.block_quantization()) continue;
      if (input.block_quantization() || was.block_quantization() || doubtful_.contains(input)) return std::nullopt;
      const Array expected = held_value(was, trial);
      const Array actual = held_value(input, trial);
      if (!expected || !actual) return std::nullopt;
      // An operator that can run may magnify what a tolerance would let through, so it is run.
      const bool can_run = !op.has_effects() && trial.failure(old) == nullptr;
      if (can_run ? expected != actual
                  : compare(expected, was.type(), actual, input.type(), tolerance_).mismatch.has_value())
        return std::nullopt;
      if (!input.is_constant()) compared.emplace_back(input, expected);
    }
    std::vector<Array> results;
    for (const Tensor output : old.outputs()) results.push_back(trial.value(output));
    if (!std::ranges::all_of(results, &Array::operator bool)) return std::nullopt;
    for (const auto& [input, expected] : compared) evidence_.note_compared(input, expected);
    return results;
  }

  // False if the operator could not run, for a reason that is not the pass's fault.
  std::optional<std::vector<Array>> computed_results(Op op, Trial& trial, std::string& doubt) {
    std::vector<Array> inputs;
    for (const Tensor input : op.inputs()) {
      const bool is_fed = input && !input.is_constant() && !input.is_variable();
      inputs.push_back(is_fed ? trial.value(input) : Array{});
      if (is_fed && doubtful_.contains(input)) doubt = doubtful_[input];
    }
    try {
      if (op.has_effects() && (!op.is(OpCode::Custom) || change_.after().find_operator(op.custom_name()) != nullptr)) {
        needs_whole_run_ = true;
        if (!draws_numbers(op.code())) return std::nullopt;
      }
      return evaluator_.run(op, inputs);
    } catch (const ModelError& error) {
      const auto was_doubtful = [&](Tensor output) { return doubtful_.contains(change_.before().counterpart(output)); };
      const Op old = change_.before().counterpart(op);
      const bool is_excused = dynamic_cast<const NoKernelError*>(&error) != nullptr || !doubt.empty() ||
                              replaced_unrunnable_ || (old && trial.failure(old) != nullptr) ||
                              std::ranges::any_of(op.outputs(), was_doubtful);
      if (!is_excused) throw CheckError(fmt::format("{} no longer runs: {}", describe(op.output()), error.what()));
      if (doubt.empty()) doubt = fmt::format("{} changed, and cannot be evaluated: {}", describe(op), error.what());
      trial.set_failure(op, error.what());
      replaced_unrunnable_ = true;
      return std::nullopt;
    }
  }

  // TFLite Micro believes the shapes in the file, so a new tensor's must be the real one.
  void check_stored_shapes(Op op, const Trial& trial, const std::vector<Array>& results) const {
    for (const Tensor input : op.inputs()) {
      if (input && trial.value(input) && trial.value(input).shape() != input.shape().fixed()) return;
    }
    for (int index = 0; index < op.output_count(); ++index) {
      const Tensor output = op.output(index);
      const Tensor old = change_.before().counterpart(output);
      if ((old && old.shape() == output.shape()) || fits(results[index], output.type()) || !output_shapes(op)) continue;
      throw CheckError(fmt::format("{} is stored as {}, but {} gives {}", describe(output), to_string(output.shape()),
                                   op.kind(), to_string(results[index].shape())));
    }
  }

  void check_op(Op op, Trial& trial) {
    std::string doubt;
    auto results = carried_results(op, trial);
    const bool carried = results.has_value();
    if (!carried) results = computed_results(op, trial, doubt);
    const bool known = results.has_value();
    if (op.output_count() == 0 && !doubt.empty()) evidence_.add_gap(doubt);
    if (!known) results = trial.stand_ins(op);
    else if (!trial.resized) check_stored_shapes(op, trial, *results);
    for (int index = 0; index < op.output_count(); ++index) {
      const Tensor output = op.output(index);
      auto [expected, expected_type] = promises_.promised(output, trial);
      const Tensor old = change_.before().counterpart(output);
      const std::string reason = doubt.empty() && doubtful_.contains(old) ? doubtful_[old] : doubt;
      if (!expected) {
        if (!reason.empty() || !known) doubtful_[output] = reason;
      } else if (!reason.empty()) {
        if (!promises_.has_example(op.graph())) evidence_.add_gap(reason);
        values_outdated_ = true;
      } else if (known && std::ranges::none_of(op.inputs(),
                                               [&](Tensor input) { return !carried && doubtful_.contains(input); })) {
        const Comparison comparison = compare(expected, expected_type, (*results)[index], output.type(), tolerance_);
        if (comparison.mismatch && is_cancellation_noise(op, expected, (*results)[index], trial)) {
          evidence_.add_gap(describe(output) +
                            " held only the rounding noise of far larger values, so it cannot be compared");
        } else {
          evidence_.require_equal(output, comparison);
          if (!carried) evidence_.note_compared(output, expected);
        }
      } else if (!known) {
        // The whole run will judge it.
        needs_whole_run_ = true;
      }
      const bool keeps_value = expected && expected_type.same_encoding(output.type());
      trial.set(output, keeps_value ? std::move(expected) : std::move((*results)[index]));
    }
  }

  void check_outputs(Graph old, Graph graph, const Trial& trial) {
    const std::vector<Tensor> old_outputs = old.outputs();
    const std::vector<Tensor> outputs = graph.outputs();
    const std::vector<Graph> entries = entry_graphs(change_.after());
    const bool is_entry = std::ranges::count(entries, graph) > 0;
    const bool by_position =
        old_outputs.size() == outputs.size() && !(is_entry && claims_.fidelity == Fidelity::ReshapesInterface);
    if (!is_entry && (!by_position || old.inputs().size() != graph.inputs().size())) needs_whole_run_ = true;
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const Tensor output = outputs[index];
      if (promises_.is_related(output)) continue;
      if (!by_position) {
        if (is_entry && !change_.before().counterpart(output) && !promises_.has_example(graph))
          evidence_.add_gap(
              fmt::format("the output {} is new, and nothing says what it should hold", describe(output)));
        continue;
      }
      const Tensor was = old_outputs[index];
      if (was.id() == output.id()) continue;
      const Array expected = held_value(was, trial);
      const Array actual = held_value(output, trial);
      const auto doubt = doubtful_.contains(output) ? doubtful_.find(output) : doubtful_.find(was);
      if (doubt != doubtful_.end()) {
        if (!doubt->second.empty()) evidence_.add_gap(doubt->second);
      } else if (expected && actual) {
        evidence_.require_equal(output, compare(expected, was.type(), actual, output.type(), tolerance_));
        evidence_.note_compared(output, expected);
      }
    }
  }

  const ModelChange& change_;
  const PassClaims& claims_;
  Tolerance tolerance_;
  Evaluator evaluator_;
  Promises promises_;
  Evidence evidence_;
  /// Tensors of either model whose values in this trial mean nothing, with the reason; none if a whole run will tell.
  std::unordered_map<Tensor, std::string> doubtful_;
  bool needs_whole_run_ = false;
  bool replaced_unrunnable_ = false;
  bool values_outdated_ = false;
};

}  // namespace

StepFindings check_step(const ModelChange& change, const PassClaims& claims, const Tolerance& tolerance,
                        std::vector<Trial>& trials) {
  return StepCheck(change, claims, tolerance).run(trials);
}

}  // namespace tflpipe
