#include "pipeline/step_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

bool fits(const Array& value, const TensorType& type) {
  const auto same_size = [](Dim actual, Dim stored) { return stored.dynamic || actual.size == stored.size; };
  return value.dtype() == type.dtype &&
         (!type.shape.has_rank() || std::ranges::equal(value.shape().dims(), type.shape.dims(), same_size));
}

// Whether a tensor's values should differ from one input to the next.
std::vector<bool> varying_tensors(Graph graph) {
  std::vector<bool> varies(graph.tensor_id_limit());
  for (const Tensor input : graph.inputs()) varies[input.id()] = true;
  for (const Op op : graph.ops()) {
    const auto carries_data = [&](Tensor input) { return input && varies[input.id()]; };
    const bool reads_only_shape = op.is_any({OpCode::Shape, OpCode::Rank, OpCode::ZerosLike});
    if (reads_only_shape || !std::ranges::any_of(op.inputs(), carries_data)) continue;
    for (const Tensor output : op.outputs()) varies[output.id()] = true;
  }
  return varies;
}

class StepCheck {
 public:
  StepCheck(const ModelChange& change, const PassClaims& claims, const Tolerance& tolerance)
      : change_(change), claims_(claims), tolerance_(tolerance), evaluator_(change.after()) {
    for (const PassClaims::Relation& relation : claims.relations) {
      if (relation.replacement.exists()) relations_[relation.replacement] = &relation;
    }
  }

  StepFindings run(std::vector<Trial>& trials) {
    for (const PassClaims::Example& example : claims_.examples) check_example(example);
    const std::size_t recorded = trials.size();
    std::erase_if(trials, [&](const Trial& trial) { return !still_fits(trial); });
    if (trials.empty()) check_resized_model();
    needs_whole_run_ = change_.reorders_effects();
    for (Trial& trial : trials) {
      doubtful_.clear();
      for (const Graph graph : change_.after().graphs()) {
        if (change_.touches(graph) && change_.before().graph(graph.id())) check_graph(graph, trial);
      }
    }
    if (needs_whole_run_ && !replaced_unrunnable_) check_whole_runs(trials);
    note_blind_comparisons();
    if (trials.size() < recorded || values_outdated_ || needs_whole_run_) trials.clear();
    for (Trial& trial : trials) trial.keep_only(change_.after());
    return std::move(findings_);
  }

 private:
  void add_gap(const std::string& gap) {
    if (std::ranges::count(findings_.gaps, gap) == 0 && findings_.gaps.size() < 100) findings_.gaps.push_back(gap);
  }

  bool has_example(Graph graph) const {
    return std::ranges::count(claims_.examples, graph, &PassClaims::Example::graph) > 0;
  }

  // What a tensor of the old model held.
  static Array earlier_value(Tensor old, const Trial& trial) {
    return old.is_constant() ? old.value() : trial.value(old);
  }

  // What a tensor of the new model must hold, and in which encoding; false if nothing says.
  std::pair<Array, TensorType> promised(Tensor tensor, const Trial& trial) const {
    if (const auto related = relations_.find(tensor); related != relations_.end()) {
      const Graph graph = change_.before().graph(related->second->original_graph);
      const Tensor original = graph ? graph.tensor(related->second->original) : Tensor{};
      const Array value = original ? earlier_value(original, trial) : Array{};
      return {value ? related->second->convert(value) : value, tensor.type()};
    }
    const Tensor old = change_.before().counterpart(tensor);
    return old ? std::pair(earlier_value(old, trial), old.type()) : std::pair<Array, TensorType>{};
  }

  bool still_fits(const Trial& trial) const {
    for (const Graph graph : entry_graphs(change_.after())) {
      for (const Tensor input : graph.inputs()) {
        const Tensor old = change_.before().counterpart(input);
        if (old && old.is_graph_input() && old.type() == input.type()) continue;
        if (const Array value = promised(input, trial).first; value && !fits(value, input.type())) return false;
      }
    }
    return true;
  }

  void require_equal(Tensor tensor, const Comparison& comparison) {
    if (comparison.mismatch) throw CheckError(fmt::format("{} changed: {}", describe(tensor), *comparison.mismatch));
    findings_.max_error = std::max(findings_.max_error, comparison.relative_error);
  }

  // Remembers whether the values could have shown an error at all.
  void note_compared(Tensor tensor, const Array& expected) {
    const auto [entry, is_new] = compared_.try_emplace(tensor, std::nanf(""));
    findings_.tensors_compared += is_new ? 1 : 0;
    std::optional<float>& seen = entry->second;
    const bool is_real = is_float(tensor.dtype()) || tensor.type().is_quantized();
    if (!seen) return;
    const auto value = is_real && expected.size() > 0 ? only_value(expected) : std::nullopt;
    if (!value || (!std::isnan(*value) && !std::isnan(*seen) && *value != *seen)) seen.reset();
    else if (!std::isnan(*value)) seen = value;
  }

  void note_blind_comparisons() {
    std::map<std::pair<int, int>, std::string> blind;
    std::map<int, std::vector<bool>> varies;
    for (const auto& [tensor, seen] : compared_) {
      if (!seen) continue;
      const auto [entry, is_new] = varies.try_emplace(tensor.graph().id());
      if (is_new) entry->second = varying_tensors(tensor.graph());
      if (!entry->second[tensor.id()]) continue;
      blind[{tensor.graph().id(), tensor.id()}] =
          fmt::format("{} held only {}, so comparing it shows little", describe(tensor),
                      std::isnan(*seen) ? "NaN or infinities" : "one value");
    }
    for (const auto& [place, gap] : blind) add_gap(gap);
  }

  // An operator that could not run gave seeded values. If it is gone, so is the meaning of what followed from them.
  void doubt_what_followed_stand_ins(Graph old, const Trial& trial) {
    if (trial.failure_count() == 0) return;
    for (const Op op : old.ops()) {
      const Op now = change_.after().counterpart(op);
      const std::string* failure = now && same_operation(op, now) ? nullptr : trial.failure(op);
      const bool is_random = op.is_any({OpCode::RandomUniform, OpCode::RandomStandardNormal, OpCode::Multinomial});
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
      Array value = promised(input, trial).first;
      if (by_position && !relations_.contains(input)) {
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
      if (was.id() == input.id() && was.is_constant() == input.is_constant() && !input.block_quantization()) continue;
      if (input.block_quantization() || was.block_quantization() || doubtful_.contains(input)) return std::nullopt;
      const Array expected = earlier_value(was, trial);
      const Array actual = earlier_value(input, trial);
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
    for (const auto& [input, expected] : compared) note_compared(input, expected);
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
        if (!op.is_any({OpCode::RandomUniform, OpCode::RandomStandardNormal, OpCode::Multinomial})) return std::nullopt;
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
    if (!known) results = trial.stand_ins(op);
    else if (!trial.resized) check_stored_shapes(op, trial, *results);
    for (int index = 0; index < op.output_count(); ++index) {
      const Tensor output = op.output(index);
      auto [expected, expected_type] = promised(output, trial);
      const Tensor old = change_.before().counterpart(output);
      const std::string reason = doubt.empty() && doubtful_.contains(old) ? doubtful_[old] : doubt;
      if (!expected) {
        if (!reason.empty() || !known) doubtful_[output] = reason;
      } else if (!reason.empty()) {
        if (!has_example(op.graph())) add_gap(reason);
        values_outdated_ = true;
      } else if (known && std::ranges::none_of(op.inputs(),
                                               [&](Tensor input) { return !carried && doubtful_.contains(input); })) {
        require_equal(output, compare(expected, expected_type, (*results)[index], output.type(), tolerance_));
        if (!carried) note_compared(output, expected);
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
      if (relations_.contains(output)) continue;
      if (!by_position) {
        if (is_entry && !change_.before().counterpart(output) && !has_example(graph))
          add_gap(fmt::format("the output {} is new, and nothing says what it should hold", describe(output)));
        continue;
      }
      const Tensor was = old_outputs[index];
      if (was.id() == output.id()) continue;
      const Array expected = earlier_value(was, trial);
      const Array actual = earlier_value(output, trial);
      const auto doubt = doubtful_.contains(output) ? doubtful_.find(output) : doubtful_.find(was);
      if (doubt != doubtful_.end()) {
        if (!doubt->second.empty()) add_gap(doubt->second);
      } else if (expected && actual) {
        require_equal(output, compare(expected, was.type(), actual, output.type(), tolerance_));
        note_compared(output, expected);
      }
    }
  }

  // Repeats the recorded calls, in order, on the new model. Rounding adds up on the way, hence the wider tolerance.
  void check_whole_runs(const std::vector<Trial>& trials) {
    const Tolerance wide{10 * tolerance_.relative, tolerance_.steps};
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
        if (!was_recorded || has_example(graph)) continue;
        again.record(trial.resized ? apart : in_order, graph, inputs);
        compare_calls(graph, trial, again, wide);
      }
    }
  }

  void compare_calls(Graph graph, const Trial& trial, const Trial& again, const Tolerance& tolerance) {
    for (const Op op : graph.ops()) {
      const Op old = change_.before().counterpart(op);
      if (const std::string* failure = again.failure(op);
          failure != nullptr && !(old && trial.failure(old) != nullptr)) {
        if (!old) return add_gap(fmt::format("{} is new, and cannot be evaluated: {}", describe(op), *failure));
        throw CheckError(fmt::format("{} no longer runs: {}", describe(op), *failure));
      }
      for (const Tensor output : op.outputs()) {
        const auto [expected, expected_type] = promised(output, trial);
        if (!expected || !again.value(output) || output.dtype() == DType::Resource) continue;
        require_equal(output, compare(expected, expected_type, again.value(output), output.type(), tolerance));
        if (!change_.is_kept(op) || output.is_graph_output()) note_compared(output, expected);
      }
    }
    const std::vector<Tensor> old_outputs = change_.before().graph(graph.id()).outputs();
    for (std::size_t index = 0; claims_.fidelity != Fidelity::ReshapesInterface && index < old_outputs.size();
         ++index) {
      const Tensor output = graph.outputs()[index];
      const Array expected = earlier_value(old_outputs[index], trial);
      const Array actual = earlier_value(output, again);
      if (expected && actual)
        require_equal(output, compare(expected, old_outputs[index].type(), actual, output.type(), tolerance));
    }
  }

  void check_example(const PassClaims::Example& example) {
    const std::vector<Tensor> outputs = example.graph.outputs();
    if (outputs.size() != example.outputs.size())
      throw Error("an example given to expect() has the wrong number of outputs");
    try {
      const std::vector<Array> results = evaluator_.fork().run(example.graph, example.inputs);
      for (std::size_t index = 0; index < outputs.size(); ++index) {
        const TensorType& type = outputs[index].type();
        require_equal(outputs[index], compare(example.outputs[index], type, results[index], type,
                                              {10 * tolerance_.relative, tolerance_.steps}));
        note_compared(outputs[index], example.outputs[index]);
      }
    } catch (const NoKernelError& error) {
      add_gap(error.what());
    } catch (const ModelError& error) {
      throw CheckError(std::string("the model no longer runs: ") + error.what());
    }
  }

  // No earlier value fits the new inputs, so without an example all that can be shown is that the model runs.
  void check_resized_model() {
    for (const Graph graph : entry_graphs(change_.after())) {
      if (!change_.touches(graph) || has_example(graph)) continue;
      try {
        evaluator_.fork().run(graph, seeded_inputs(graph, 0));
        add_gap("the model runs on its new inputs, but there are no earlier values to compare with");
      } catch (const NoKernelError& error) {
        add_gap(error.what());
      } catch (const ModelError& error) {
        throw CheckError(std::string("the model no longer runs: ") + error.what());
      }
    }
  }

  const ModelChange& change_;
  const PassClaims& claims_;
  Tolerance tolerance_;
  Evaluator evaluator_;
  StepFindings findings_;
  std::unordered_map<Tensor, const PassClaims::Relation*> relations_;
  /// For each compared tensor, as `only_value` over all trials.
  std::unordered_map<Tensor, std::optional<float>> compared_;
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
