#include "verify/step_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "ir/effects.h"
#include "support/cancellation.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "verify/counterexample.h"
#include "verify/probe.h"
#include "verify/resize_check.h"
#include "verify/rounding_noise.h"
#include "verify/run_checks.h"

namespace tflpipe {
namespace {

class StepCheck {
 public:
  StepCheck(const Promises& promises, const Tolerance& tolerance)
      : promises_(promises),
        change_(promises.change()),
        claims_(promises.claims()),
        tolerance_(tolerance),
        evaluator_(change_.after()),
        runs_(promises, tolerance, evaluator_, evidence_) {}

  StepResult run(TrialSeries& trials, bool hunts) {
    for (const PassClaims::Example& example : claims_.examples) runs_.check_example(example);
    needs_whole_run_ = change_.reorders_effects();
    std::vector<Trial> carried;
    bool any_fits = false;
    trials.for_each(promises_, [&](Trial trial) {
      if (!still_fits(trial)) {
        values_outdated_ = true;
        return true;
      }
      any_fits = true;
      lists_pairs_ = pairs_.empty();
      for_touched_graphs(trial, &StepCheck::check_graph);
      trial.keep_only(change_.after());
      if (trials.is_held()) carried.push_back(std::move(trial));
      return true;
    });
    if (!any_fits) check_new_sizes();
    else if (needs_whole_run_) check_whole_runs(trials);
    probe_blind_comparisons(trials);
    hunt::Record hunted = hunts && !pairs_.empty() ? hunt_at_edges(trials) : hunt::Record{};
    if (values_outdated_ || needs_whole_run_) carried.clear();
    return {evidence_.conclude(), std::move(carried), std::move(hunted)};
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

  void for_touched_graphs(Trial& trial, void (StepCheck::*visit)(Graph, Trial&)) {
    doubtful_.clear();
    for (const Graph graph : change_.after().graphs()) {
      if (change_.touches(graph) && change_.before().graph(graph.id())) (this->*visit)(graph, trial);
    }
  }

  void check_new_sizes() {
    for (const Graph graph : entry_graphs(change_.after())) {
      if (change_.touches(graph) && !runs_.is_shown(graph))
        check_resized_graph(graph, promises_, tolerance_, evidence_);
    }
  }

  void check_whole_runs(TrialSeries& trials) {
    if (replaced_unrunnable_)
      return evidence_.add_gap({"operators with effects changed, in a model that cannot be run whole"});
    trials.for_each(promises_, [&](Trial trial) {
      if (!still_fits(trial)) return true;
      for_touched_graphs(trial, &StepCheck::feed_inputs);
      runs_.repeat_call(trial);
      return true;
    });
  }

  // The first two trials have all the sizes that there are.
  void probe_blind_comparisons(TrialSeries& trials) {
    if (evidence_.blind().empty()) return;
    Regions regions(promises_);
    int visits = 0;
    trials.for_each(promises_, [&](const Trial& trial) {
      for (const auto& [was, tensor] : evidence_.blind()) {
        const std::optional<Region> region = regions.between(was, tensor);
        if (region && holds_under_probes(*region, trial, tolerance_)) evidence_.note_probed(tensor);
      }
      return ++visits < 2 && !evidence_.blind().empty();
    });
  }

  // A dynamic size is mostly stored as 1, at which ties and windows mean nothing. The second trial then has another.
  hunt::Record hunt_at_edges(TrialSeries& trials) {
    const auto is_static = [](Tensor input) { return input.shape().is_static(); };
    const bool has_one_size = std::ranges::all_of(
        entry_graphs(change_.before()), [&](Graph graph) { return std::ranges::all_of(graph.inputs(), is_static); });
    Trial chosen;
    int visits = 0;
    trials.for_each(promises_, [&](Trial trial) {
      if (still_fits(trial)) chosen = std::move(trial);
      return !has_one_size && ++visits < 2;
    });
    return hunt::hunt_step(promises_, pairs_, chosen, evaluator_, tolerance_);
  }

  void require_equal(Tensor was, Tensor tensor, const Comparison& comparison, const Trial& trial) {
    if (lists_pairs_) pairs_.emplace_back(was, tensor);
    try {
      evidence_.require_equal(tensor, comparison);
    } catch (const CheckError& error) {
      Counterexample::Inputs inputs;
      const std::optional<Region> region = Regions(promises_).between(was, tensor);
      for (const Tensor source : region ? region->data : std::vector<Tensor>{})
        inputs.emplace_back(source, trial.value(source));
      throw Counterexample(error.what(), was, std::move(inputs));
    }
  }

  // The pass's example stands in for the values that the old model cannot give.
  void add_gap_unless_shown(Graph graph, Gap gap) {
    if (runs_.is_shown(graph)) return;
    if (promises_.has_example(graph)) gap.reason += ", and the pass's example of a call shows little";
    evidence_.add_gap(std::move(gap));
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
      const Gap doubt = failure != nullptr ? cannot_evaluate(op, *failure) : doubtful_[*lost];
      for (const Tensor output : op.outputs()) doubtful_[output] = doubt;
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
        doubtful_[input] = {
            fmt::format("the input {} is new, and nothing relates it to the old ones", describe(input))};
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
    std::vector<int> compared;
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
      if (!input.is_constant()) compared.push_back(index);
    }
    std::vector<Array> results;
    for (const Tensor output : old.outputs()) results.push_back(trial.value(output));
    if (!std::ranges::all_of(results, &Array::operator bool)) return std::nullopt;
    for (const int index : compared)
      evidence_.note_compared(old.input(index), op.input(index), held_value(old.input(index), trial));
    return results;
  }

  bool reads_doubtful(Op op) const {
    return std::ranges::any_of(op.inputs(), [&](Tensor input) { return doubtful_.contains(input); });
  }

  // False if the operator could not run, for a reason that is not the pass's fault.
  std::optional<std::vector<Array>> computed_results(Op op, Trial& trial, Gap& doubt) {
    std::vector<Array> inputs;
    for (const Tensor input : op.inputs()) {
      const bool is_fed = input && !input.is_constant() && !input.is_variable();
      inputs.push_back(is_fed ? trial.value(input) : Array{});
      if (is_fed && doubtful_.contains(input) && doubtful_[input]) doubt = doubtful_[input];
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
      const bool is_excused = dynamic_cast<const NoKernelError*>(&error) != nullptr || doubt || replaced_unrunnable_ ||
                              (old && trial.failure(old) != nullptr) || std::ranges::any_of(op.outputs(), was_doubtful);
      // It may have failed on a made-up index or size. The whole run will give it real ones.
      if (!is_excused && reads_doubtful(op)) return std::nullopt;
      if (!is_excused) throw CheckError(fmt::format("{} no longer runs: {}", describe(op.output()), error.what()));
      if (!doubt) doubt = cannot_evaluate(op, error.what());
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

  // Seeded results need not be ones that the operator can give, which a rewrite may know, as it does of a square.
  static Op stand_in_behind(Op reader, const Trial& trial) {
    for (const Tensor input : reader ? reader.inputs() : std::vector<Tensor>{}) {
      const Op op = input.producer();
      if (op && trial.failure(op) != nullptr && !op.has_effects()) return op;
    }
    return {};
  }

  void compare_result(Tensor result, const std::pair<Array, TensorType>& promised, const Array& actual,
                      const Trial& trial, bool is_carried) {
    const auto& [expected, expected_type] = promised;
    const Tensor was = promises_.original(result);
    const Comparison comparison = compare(expected, expected_type, actual, result.type(), tolerance_);
    if (const Op unknown = comparison.mismatch ? stand_in_behind(was.producer(), trial) : Op{}) {
      evidence_.add_gap({fmt::format("{} follows from {}, which cannot be evaluated: {}", describe(result),
                                     describe(unknown), *trial.failure(unknown)),
                         {result.producer(), was.producer()}});
    } else if (comparison.mismatch && is_cancellation_noise(result.producer(), expected, actual, trial)) {
      evidence_.note_rounding_noise(was, result);
    } else {
      require_equal(was, result, comparison, trial);
      if (!is_carried) evidence_.note_compared(was, result, expected);
    }
  }

  void check_op(Op op, Trial& trial) {
    stop_if_cancelled();
    Gap doubt;
    auto results = carried_results(op, trial);
    const bool carried = results.has_value();
    if (!carried) results = computed_results(op, trial, doubt);
    const bool known = results.has_value();
    const bool is_meaningful = carried || (known && !reads_doubtful(op));
    if (op.output_count() == 0 && doubt) evidence_.add_gap(doubt);
    if (!known) results = trial.stand_ins(op);
    else if (!trial.resized) check_stored_shapes(op, trial, *results);
    for (int index = 0; index < op.output_count(); ++index) {
      const Tensor output = op.output(index);
      auto [expected, expected_type] = promises_.promised(output, trial);
      const Tensor old = change_.before().counterpart(output);
      const Gap reason = !doubt && doubtful_.contains(old) ? doubtful_[old] : doubt;
      if (expected && reason) {
        add_gap_unless_shown(op.graph(), reason);
        values_outdated_ = true;
      } else if (expected && is_meaningful) {
        compare_result(output, {expected, expected_type}, (*results)[index], trial, carried);
      } else if (expected) {
        // The whole run will judge it.
        needs_whole_run_ = true;
      }
      // What the pass says of a surviving tensor is not what its readers were given.
      if (old && promises_.is_related(output)) values_outdated_ = true;
      const bool keeps_value = expected && expected_type.same_encoding(output.type());
      if (!keeps_value && (reason || !is_meaningful)) doubtful_[output] = reason;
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
        if (is_entry && !change_.before().counterpart(output))
          add_gap_unless_shown(
              graph, {fmt::format("the output {} is new, and nothing says what it should hold", describe(output))});
        continue;
      }
      const Tensor was = old_outputs[index];
      if (was.id() == output.id()) continue;
      const Array expected = held_value(was, trial);
      const Array actual = held_value(output, trial);
      const auto doubt = doubtful_.contains(output) ? doubtful_.find(output) : doubtful_.find(was);
      if (doubt != doubtful_.end()) {
        if (doubt->second) evidence_.add_gap(doubt->second);
      } else if (expected && actual) {
        require_equal(was, output, compare(expected, was.type(), actual, output.type(), tolerance_), trial);
        evidence_.note_compared(was, output, expected);
      }
    }
  }

  const Promises& promises_;
  const ModelChange& change_;
  const PassClaims& claims_;
  Tolerance tolerance_;
  Evaluator evaluator_;
  Evidence evidence_;
  RunChecks runs_;
  /// Tensors of either model whose values in this trial mean nothing, with the reason; none if a whole run will tell.
  std::unordered_map<Tensor, Gap> doubtful_;
  /// The old tensors and the new that one trial has compared.
  std::vector<std::pair<Tensor, Tensor>> pairs_;
  bool lists_pairs_ = false;
  bool needs_whole_run_ = false;
  bool replaced_unrunnable_ = false;
  bool values_outdated_ = false;
};

}  // namespace

StepResult check_step(const Promises& promises, const Tolerance& tolerance, TrialSeries& trials, bool hunts) {
  return StepCheck(promises, tolerance).run(trials, hunts);
}

}  // namespace tflpipe
