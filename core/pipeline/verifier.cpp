#include "pipeline/verifier.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/effects.h"
#include "pipeline/litert_bridge.h"
#include "tflite/read_back.h"
#include "tflpipe/format.h"
#include "tflpipe/kernel.h"

namespace tflpipe {
namespace {

std::vector<litert::Call> seeded_calls(const Model& model) {
  constexpr int calls_of_each = 3;
  std::vector<litert::Call> calls;
  for (const Graph graph : entry_graphs(model)) {
    for (int seed = 0; seed < calls_of_each; ++seed) calls.push_back({graph, seeded_inputs(graph, seed)});
  }
  return calls;
}

bool draws_any_numbers(const Model& model) {
  return std::ranges::any_of(model.graphs(),
                             [](Graph graph) { return std::ranges::any_of(graph.ops(), draws_numbers, &Op::code); });
}

}  // namespace

void Verifier::noting_failure(const std::function<void()>& check) {
  try {
    check();
  } catch (const CheckError& error) {
    failure_ = error.what();
    throw;
  }
}

void Verifier::check(const std::string& pass, const ModelChange& change, const PassClaims& claims) {
  noting_failure([&] { check_step(pass, change, claims); });
}

void Verifier::finish(const Bytes& original, const Model& model, const Bytes& written) {
  noting_failure([&] { check_result(original, model, written); });
}

void Verifier::check_step(const std::string& pass, const ModelChange& change, const PassClaims& claims) {
  if (options_.verify == Verify::Off) return;
  const auto interface_change = change.interface_change();
  if (interface_change) keeps_interface_ = false;
  if (claims.fidelity == Fidelity::Lossy) {
    if (!change.touches_any_graph()) return;
    trials_.clear();
    loss_.add_step(pass, change.before(), claims);
    return;
  }
  // Inputs and outputs are about to stop corresponding, so this is the last model that can be measured.
  if (interface_change && change.touches_any_graph()) measure(change.before());
  try {
    if (interface_change && claims.fidelity != Fidelity::ReshapesInterface)
      throw CheckError("it must keep the interface, but " + *interface_change);
    if (change.touches_any_graph() || change.reorders_effects()) check_values(pass, change, claims);
  } catch (const CheckError& error) {
    throw CheckError(fmt::format("verification failed after the pass {}: {}", pass, error.what()));
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("while verifying the pass {}: {}", pass, error.what()), error.exit_status());
  }
}

void Verifier::check_values(const std::string& pass, const ModelChange& change, const PassClaims& claims) {
  try {
    if (trials_.empty()) trials_ = record_trials(change.before(), settings_);
    samples_ = std::max(samples_, trials_.size());
    const Tolerance tolerance{settings_.tolerance, claims.fidelity == Fidelity::Exact ? 0 : settings_.tolerance_steps};
    const StepFindings findings = tflpipe::check_step(change, claims, tolerance, trials_);
    findings_.tensors_compared += findings.tensors_compared;
    findings_.max_error = std::max(findings_.max_error, findings.max_error);
    for (const std::string& gap : findings.gaps) findings_.gaps.push_back(fmt::format("after {}, {}", pass, gap));
  } catch (const ModelError& error) {
    // Such as an input too large to make up, or of a type that has no seeded values.
    findings_.gaps.push_back(fmt::format("{} could not be checked: {}", pass, error.what()));
    trials_.clear();
  } catch (const std::bad_alloc&) {
    trials_.clear();
    findings_.gaps.push_back(pass + " could not be checked: the tensors to compare do not fit in memory");
  }
}

void Verifier::measure(const Model& model) {
  std::ranges::move(loss_.measure(model), std::back_inserter(findings_.gaps));
}

void Verifier::check_result(const Bytes& original, const Model& model, const Bytes& written) {
  trials_.clear();
  tflite::check_read_back(model, written);
  if (options_.verify != Verify::Off) {
    if (!loss_.was_lossy() && settings_.has_gate()) {
      // The gates hold for any pipeline. The original borrows the plugins' operators by way of the model's copy.
      Model reference = keeps_interface_ ? read_tflite(original) : model;
      for (const Graph graph : reference.graphs()) {
        for (const Op op : graph.ops()) {
          if (const CustomOperator* custom = model.find_operator(op.custom_name()))
            reference.define_operator(op.custom_name(), *custom);
        }
      }
      loss_.add_reference(std::move(reference));
    }
    measure(model);
  }
  if (options_.verify == Verify::LiteRt) ask_litert(original, model, written);
  if (settings_.require == Require::Passed && options_.verify != Verify::Off && status() != "passed") {
    throw CheckError(fmt::format("the pipeline requires verification to pass, but it is only {}: {}", status(),
                                 report(false)["reason"].as_string()));
  }
}

void Verifier::ask_litert(const Bytes& original, const Model& model, const Bytes& written) {
  const std::vector<litert::Call> calls = seeded_calls(model);
  const Model old_model = read_tflite(original);
  const litert::Outputs before = litert::run(original, seeded_calls(old_model));
  const litert::Outputs after = litert::run(written, calls);
  litert_ = after.runtime;
  if (after.refusal && !before.refusal)
    throw CheckError(fmt::format("{} runs the original, but not the result: {}", litert_, *after.refusal));
  if (before.refusal)
    return findings_.gaps.push_back(fmt::format("{} cannot run the original: {}", litert_, *before.refusal));
  // Where the values were meant to change, that the result loads and runs is all that the runtime can add.
  if (loss_.was_lossy() || !keeps_interface_) return;
  if (draws_any_numbers(model)) return findings_.gaps.push_back(litert_ + " draws other random numbers in each run");
  for (std::size_t call = 0; call < calls.size(); ++call) {
    for (std::size_t index = 0; const Tensor output : calls[call].graph.outputs()) {
      const Array& expected = before.calls[call][index];
      const Array& actual = after.calls[call][index++];
      if (!expected || !actual) continue;
      const Comparison comparison = compare(expected, output.type(), actual, output.type(),
                                            {10 * settings_.tolerance, settings_.tolerance_steps});
      if (comparison.mismatch)
        throw CheckError(
            fmt::format("in {}, the output {} changed: {}", litert_, describe(output), *comparison.mismatch));
    }
  }
}

std::string Verifier::status() const {
  if (options_.verify == Verify::Off) return "skipped";
  if (!findings_.gaps.empty()) return "partial";
  return loss_.was_lossy() && !settings_.has_gate() ? "measured" : "passed";
}

Value Verifier::report(bool run_failed) const {
  Value result = Value::Map{{"status", status()}};
  if (run_failed) {
    result.set("status", failure_ ? "failed" : "skipped");
    result.set("reason", failure_.value_or("the run failed first"));
  } else if (options_.verify == Verify::Off) {
    result.set("reason", "it was switched off with --verify off");
  } else if (const auto& gaps = findings_.gaps; !gaps.empty()) {
    result.set("reason", gaps.size() == 1 ? gaps[0] : fmt::format("{} (and {} more)", gaps[0], gaps.size() - 1));
    result.set("gaps", gaps);
  } else if (status() == "measured") {
    result.set("reason", "a step is lossy, and the pipeline sets no gate");
  }
  result.set("tensors_compared", findings_.tensors_compared);
  result.set("samples", samples_);
  result.set("max_error", findings_.max_error);
  if (!litert_.empty()) result.set("litert", litert_);
  loss_.report(result, keeps_interface_);
  return result;
}

}  // namespace tflpipe
