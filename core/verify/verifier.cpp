#include "verify/verifier.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/tflite/read_back.h"
#include "ir/effects.h"
#include "tflpipe/format.h"
#include "tflpipe/kernel.h"
#include "verify/counterexample.h"
#include "verify/litert_bridge.h"
#include "verify/metrics/floor_fields.h"
#include "verify/own_metric.h"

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

std::string summary_of(const std::vector<std::string>& gaps) {
  return gaps.size() == 1 ? gaps[0] : fmt::format("{} (and {} more)", gaps[0], gaps.size() - 1);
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

std::vector<Gap> Verifier::check(const std::string& pass, const ModelChange& change, const PassClaims& claims,
                                 bool can_be_undone) {
  if (options_.verify == Verify::Off) return {};
  products_.note_step(change.before(), claims);
  const Promises promises(change, claims);
  StepResult result;
  noting_failure([&] { result = check_step(pass, promises); });
  const StepFindings& findings = result.findings;
  if (can_be_undone && !findings.gaps.empty() && settings_.require != Require::Partial) return findings.gaps;

  std::vector<std::string> gaps;
  gaps.reserve(findings.gaps.size());
  for (const Gap& gap : findings.gaps) gaps.push_back(fmt::format("after {}, {}", pass, gap.reason));
  noting_failure([&] { accept_gaps(gaps); });
  if (change.touches_any_graph() || change.reorders_effects()) trials_.advance(promises, std::move(result.carried));
  hunted_.add(result.hunted);
  tensors_compared_ += findings.tensors_compared;
  max_error_ = std::max(max_error_, findings.max_error);
  return {};
}

void Verifier::note_left_out(const Value::List& omissions) {
  // A pass that runs again meets the same places again.
  const Value::List earlier = left_out_;
  std::ranges::copy_if(omissions, std::back_inserter(left_out_),
                       [&](const Value& entry) { return std::ranges::count(earlier, entry) == 0; });
}

void Verifier::accept_gaps(const std::vector<std::string>& gaps) {
  constexpr std::ptrdiff_t most_listed = 100;
  if (gaps.empty()) return;
  gaps_.insert(gaps_.end(), gaps.begin(), gaps.begin() + std::min(std::ssize(gaps), most_listed));
  if (settings_.require == Require::Partial) return;
  throw CheckError(fmt::format(
      "the result could not be checked: {}. To have it unchecked, accept that with --set verify.require=partial",
      summary_of(gaps)));
}

void Verifier::finish(const Bytes& original, const Model& model, const Bytes& written) {
  noting_failure([&] { check_result(original, model, written); });
}

StepResult Verifier::check_step(const std::string& pass, const Promises& promises) {
  const ModelChange& change = promises.change();
  const PassClaims& claims = promises.claims();
  const auto interface_change = change.interface_change();
  if (interface_change) keeps_interface_ = false;
  if (claims.fidelity == Fidelity::Lossy) {
    if (change.touches_any_graph()) loss_.add_step(pass, change.before(), claims);
    return {};
  }
  // Inputs and outputs are about to stop corresponding, so this is the last model that can be measured.
  if (interface_change && change.touches_any_graph()) measure(change.before());
  const auto blame = [&](const Error& error) {
    return fmt::format("verification failed after the pass {}: {}", pass, error.what());
  };
  try {
    if (interface_change && claims.fidelity != Fidelity::ReshapesInterface)
      throw CheckError("it must keep the interface, but " + *interface_change);
    return change.touches_any_graph() || change.reorders_effects() ? check_values(promises) : StepResult{};
  } catch (const Counterexample& error) {
    throw Counterexample(blame(error), error.result(), error.inputs());
  } catch (const CheckError& error) {
    throw Counterexample(blame(error), {}, {});
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("while verifying the pass {}: {}", pass, error.what()), error.exit_status());
  }
}

StepResult Verifier::check_values(const Promises& promises) {
  const bool is_exact = promises.claims().fidelity == Fidelity::Exact;
  try {
    StepResult result = tflpipe::check_step(promises, {settings_.tolerance, is_exact ? 0 : settings_.tolerance_steps},
                                            trials_, settings_.hunt);
    samples_ = std::max(samples_, trials_.samples());
    return result;
  } catch (const ModelError& error) {
    // Such as an input too large to make up, or of a type that has no seeded values.
    return {{.gaps = {{error.what()}}}};
  } catch (const std::bad_alloc&) {
    trials_.release();
    return {{.gaps = {{"the tensors to compare do not fit in memory"}}}};
  }
}

void Verifier::measure(const Model& model) { accept_gaps(loss_.measure(model)); }

void Verifier::check_result(const Bytes& original, const Model& model, const Bytes& written) {
  trials_.release();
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
  if (options_.metric) check_metric(*options_.metric, original, written, metric_);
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
  if (before.refusal) return accept_gaps({fmt::format("{} cannot run the original: {}", litert_, *before.refusal)});
  // Where the values are meant to differ, that the result loads and runs is all that the runtime can add.
  if (loss_.was_lossy() || !keeps_interface_ || draws_any_numbers(model)) return;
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
  if (!gaps_.empty()) return "partial";
  return loss_.was_lossy() && !settings_.has_gate() && !has_metric_floor(options_) ? "measured" : "passed";
}

Value Verifier::report(bool run_failed) const {
  Value result = Value::Map{{"status", status()}};
  if (run_failed) {
    result.set("status", failure_ ? "failed" : "skipped");
    result.set("reason", failure_.value_or("the run failed first"));
  } else if (options_.verify == Verify::Off) {
    result.set("reason", "it was switched off with --verify off");
  } else if (!gaps_.empty()) {
    result.set("reason", summary_of(gaps_));
  } else if (status() == "measured") {
    result.set("reason", "a step is lossy, and the pipeline sets no gate");
  }
  if (!gaps_.empty()) result.set("gaps", gaps_);
  if (!left_out_.empty()) result.set("left_out", left_out_);
  result.set("tensors_compared", tensors_compared_);
  result.set("samples", samples_);
  result.set("compared_on", settings_.data ? "data" : "noise");
  result.set("max_error", max_error_);
  if (!metric_.is_null()) result.set("metric", metric_);
  if (settings_.has_gate()) {
    result.set("floor", to_value(metrics::Floor{settings_.min_sqnr_db, settings_.min_top1_agreement,
                                                settings_.min_accuracy, settings_.min_score}));
  }
  if (hunted_.regions > 0) result.set("hunt", hunted_.report());
  if (!litert_.empty()) result.set("litert", litert_);
  loss_.report(result, keeps_interface_);
  products_.report(result);
  return result;
}

}  // namespace tflpipe
