// One model through one pipeline: read, each pass and its checks, write, read back, report.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <list>

#include "ops/call_sizes.h"
#include "pipeline/failure_case.h"
#include "pipeline/malformed.h"
#include "pipeline/model_file.h"
#include "pipeline/omissions.h"
#include "pipeline/reserved_arena.h"
#include "pipeline/resolve.h"
#include "pipeline/review.h"
#include "pipeline/user_names.h"
#include "support/cancellation.h"
#include "support/files/digest.h"
#include "support/files/product_set.h"
#include "targets/placement/arena.h"
#include "tflpipe/format.h"
#include "tflpipe/installation.h"
#include "verify/verifier.h"

namespace tflpipe {
namespace {

using Clock = std::chrono::steady_clock;
using detail::ResolvedPipeline;
using detail::StepState;

constexpr int report_format = 1;
constexpr int max_rounds = 32;

double milliseconds_since(Clock::time_point start) {
  return std::round(std::chrono::duration<double, std::micro>(Clock::now() - start).count()) / 1000;
}

Value summary_of(const Model& stored, const Bytes& file) {
  const std::optional<Model> sized = has_dynamic_sizes(stored) ? std::optional(at_call_sizes(stored)) : std::nullopt;
  const Model& model = sized ? *sized : stored;
  std::map<std::string, int> kinds;
  int ops = 0;
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) ++kinds[op.kind()];
    ops += graph.op_count();
  }
  return Value::Map{{"hash", files::digest(file.span())},
                    {"ops", ops},
                    {"bytes", file.size()},
                    {"macs", macs(model)},
                    {"arena_bytes", placement::arena_head_bytes(model)},
                    {"runtime_version", runtime_version(model)},
                    {"operators", Value::Map(kinds.begin(), kinds.end())}};
}

Value report_of(const StepState& state, int changes, double milliseconds) {
  Value step = Value::Map{{"pass", state.pass.name}, {"changes", changes}, {"ms", milliseconds}};
  if (!state.fired.empty()) step.set("rewrites", Value::Map(state.fired.begin(), state.fired.end()));
  Value::List declined;
  for (const auto& [place, entry] : state.declined) {
    // What became of an operator since makes the reason moot.
    if (entry.op && !entry.op.exists()) continue;
    declined.emplace_back(Value::Map{
        {"rewrite", std::get<0>(place)}, {"op", entry.op ? describe(entry.op) : ""}, {"reason", entry.reason}});
  }
  if (!declined.empty()) step.set("declined", declined);
  if (!state.notes.empty()) step.set("notes", state.notes);
  if (!state.details.is_null()) step.set("details", state.details);
  return step;
}

// Whatever is being thrown, as one of our errors.
Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error("out of memory");
  } catch (const std::exception& error) {
    return Error(printable(error.what()));
  } catch (...) {
    return Error("it threw something that is not an exception");
  }
}

int count_changes(const StepState& state, const ModelChange& change) {
  int changes = 0;
  for (const auto& [rewrite, count] : state.fired) changes += count;
  if (changes == 0) changes = change.count();
  return changes == 0 && change.alters_more_than_graphs() ? 1 : changes;
}

enum class Settled : std::uint8_t { Unchanged, Changed, TryAgain };

class Run {
 public:
  Run(const ResolvedPipeline& pipeline, const RunOptions& options)
      : pipeline_(pipeline),
        options_(options),
        cancellation_(options.should_cancel),
        verifier_(pipeline.verify, options) {}

  RunResult execute(const std::function<Bytes()>& read) {
    const Clock::time_point start = Clock::now();
    std::optional<Error> failure;
    try {
      // A run inside another's pass stops with it.
      const CancellationScope scope(options_.should_cancel ? &cancellation_ : CancellationScope::current());
      result_.original = read();
      transform();
    } catch (const Cancelled&) {
      result_.cancelled = true;
      failure = Error("the run was cancelled");
    } catch (...) {
      failure = current_error();
    }
    if (failure) {
      result_.exit_status = failure->exit_status();
      result_.model = {};
      result_.products.clear();
      if (failure_case_) result_.products.push_back(std::move(*failure_case_));
      after_ = {};
    }
    warn(verifier_.warnings());
    result_.report = Value::Map{{"format", report_format},
                                {"version", version()},
                                {"pipeline", pipeline_.name},
                                {"status", result_.cancelled ? "cancelled"
                                           : failure         ? "failed"
                                                             : "ok"},
                                {"error", failure ? Value(failure->what()) : Value()},
                                {"exit_status", result_.exit_status},
                                {"before", before_},
                                {"after", after_},
                                {"steps", steps_},
                                {"verification", verifier_.report(failure.has_value())},
                                {"warnings", warnings_},
                                {"ms", milliseconds_since(start)}};
    add_arena(result_.report, result_.original);
    return std::move(result_);
  }

 private:
  void warn(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
    }
  }

  void transform() {
    stop_if_cancelled();
    model_ = read_tflite(result_.original);
    pipeline_.library.define_operators(model_);
    refuse_malformed_operators(model_);
    before_ = summary_of(model_, result_.original);
    warn(review_original(model_));
    run_steps(pipeline_.steps);
    snapshot_.reset();
    if (graphs_changed_) warn(review_metadata(model_, before_["runtime_version"].as_string()));
    stop_if_cancelled();
    result_.model = write_tflite(model_);
    verifier_.finish(result_.original, model_, result_.model);
    after_ = summary_of(model_, result_.model);
    stop_if_cancelled();
  }

  // These return the last pass that changed the model, if any did.
  const Pass* run_steps(const std::vector<PipelineStep>& steps) {
    const Pass* last = nullptr;
    for (const PipelineStep& step : steps) {
      if (const Pass* changer = step.pass != nullptr ? run_pass(step) : repeat(step.repeated)) last = changer;
    }
    return last;
  }

  const Pass* repeat(const std::vector<PipelineStep>& steps) {
    const Pass* last = nullptr;
    for (int round = 0; round < max_rounds && !gave_up_repeating_; ++round) {
      const Pass* changer = run_steps(steps);
      if (changer == nullptr) return last;
      last = changer;
    }
    // Enclosing repeats stop too, or their rounds would multiply.
    if (last == nullptr) return run_steps(steps);
    gave_up_repeating_ = true;
    warn({fmt::format("repeat stopped after {} rounds, though {} was still changing the model", max_rounds,
                      last->name)});
    return last;
  }

  const Pass* run_pass(const PipelineStep& step) {
    const Pass& pass = *step.pass;
    if (!snapshot_) snapshot_ = model_;
    for (Omissions omissions;; model_ = *snapshot_) {
      StepState state{
          pass,           step.options, options_, model_, Firings(*snapshot_, omissions.sites()), omissions.rewrites(),
          {pass.fidelity}};
      state.check_product = std::bind_front(&Verifier::check_product, &verifier_);
      state.known_as = std::bind_front(&UserNames::known_as, UserNames(result_.original, {&*snapshot_}));
      const double milliseconds = attempt(state);
      const Settled settled = settle(state, milliseconds, omissions);
      if (settled == Settled::TryAgain) continue;
      verifier_.note_left_out(omissions.report(pass.name));
      warn(omissions.warnings(pass.name));
      keep_products(state, settled == Settled::Changed);
      return settled == Settled::Changed ? &pass : nullptr;
    }
  }

  // Runs a pass, and returns how long that took.
  double attempt(StepState& state) {
    const Pass& pass = state.pass;
    const Clock::time_point start = Clock::now();
    std::optional<Error> failure;
    stop_if_cancelled();
    if (options_.on_pass) options_.on_pass(pass.name);
    try {
      call_pass(state);
    } catch (...) {
      failure = current_error();
    }
    if (options_.on_pass) options_.on_pass("");
    // Whatever a cancelled pass has thrown, caught or left half done is no fault of its own.
    stop_if_cancelled();
    const double milliseconds = milliseconds_since(start);
    if (!failure) failure = broken_invariant();
    UserNames names(result_.original, {&*snapshot_, failure && broken_invariant() ? &*snapshot_ : &model_});
    names.apply_to(state);
    if (!failure) return milliseconds;
    warn(state.warnings);
    steps_.push_back(report_of(state, 0, milliseconds));
    const bool is_fault = failure->exit_status() == 1;
    throw Error(fmt::format(fmt::runtime(is_fault ? "the pass {} failed: {}" : "{}: {}"), pass.name,
                            names.in_text(failure->what())),
                failure->exit_status());
  }

  std::optional<Error> broken_invariant() const {
    try {
      if (model_.revision() != snapshot_->revision()) model_.check();
      return std::nullopt;
    } catch (const Error& error) {
      return Error(std::string("it left the graph invalid: ") + error.what());
    }
  }

  // Reports and verifies what a pass did.
  Settled settle(const StepState& state, double milliseconds, Omissions& omissions) {
    const std::size_t earlier_warnings = warnings_.size();
    warn(state.warnings);
    if (model_.revision() == snapshot_->revision()) {
      steps_.push_back(report_of(state, 0, milliseconds));
      return Settled::Unchanged;
    }
    const ModelChange change(*snapshot_, model_);
    const int changes = count_changes(state, change);
    steps_.push_back(report_of(state, changes, milliseconds));
    if (changes == 0) {
      // It only built things and took them away again, which must not cost the model its memory plan.
      model_ = *snapshot_;
      return Settled::Unchanged;
    }
    const std::string& pass = state.pass.name;
    warn(review_step(pass, state.claims.fidelity, *snapshot_, model_));
    if (options_.on_change) options_.on_change(static_cast<int>(steps_.size()), pass, model_);
    if (const auto gaps = verify(state, change); !gaps.empty()) {
      warnings_.resize(earlier_warnings);
      steps_.pop_back();
      if (omissions.widen(gaps, state, change)) return Settled::TryAgain;
      steps_.emplace_back(Value::Map{{"pass", pass}, {"changes", 0}, {"ms", milliseconds}});
      model_ = *snapshot_;
      return Settled::Unchanged;
    }
    graphs_changed_ = graphs_changed_ || change.count() > 0;
    if (change.count() > 0) stated_runtime_.renew(model_);
    if (!state.claims.relations.empty()) model_ = retired_.emplace_back(std::move(model_));
    snapshot_.reset();
    return Settled::Changed;
  }

  std::vector<Gap> verify(const StepState& state, const ModelChange& change) {
    try {
      return verifier_.check(state.pass.name, change, state.claims, can_do_without_changes(state));
    } catch (const Counterexample& fault) {
      const std::optional<FailureCase> saved = reduce_to_case(fault, *snapshot_, state);
      if (!saved) throw;
      failure_case_ = {std::string(files::failure_case_suffix), Bytes::copy_of(saved->text)};
      throw CheckError(fmt::format("{}. {}{}, beside the report, shows it{}; run that with `tflpipe test`",
                                   fault.what(), printable(options_.stem), failure_case_->suffix, saved->summary));
    }
  }

  void keep_products(StepState& state, bool changed) {
    if (changed && !exporter_.empty()) {
      warn({fmt::format("{} changed the model after {} had exported it, so the products differ from the .tflite",
                        state.pass.name, exporter_)});
    }
    if (!changed && !state.products.empty()) exporter_ = state.pass.name;
    for (Product& product : state.products) {
      const auto earlier = std::ranges::find(result_.products, product.suffix, &Product::suffix);
      if (earlier == result_.products.end()) {
        result_.products.push_back(std::move(product));
      } else if (const std::string& maker = product_makers_[product.suffix]; maker == state.pass.name) {
        *earlier = std::move(product);
      } else {
        throw UsageError(printable(
            fmt::format("{} and {} would both write {}{}", maker, state.pass.name, options_.stem, product.suffix)));
      }
    }
    for (const Product& product : result_.products) product_makers_.emplace(product.suffix, state.pass.name);
  }

  const ResolvedPipeline& pipeline_;
  const RunOptions& options_;
  Cancellation cancellation_;
  Verifier verifier_;
  StatedRuntime stated_runtime_;
  Model model_;
  /// The model as the running pass found it.
  std::optional<Model> snapshot_;
  /// Verification goes on calling what steps have passed to `relate`, which may hold handles into these.
  std::list<Model> retired_;
  RunResult result_;
  /// The only product of a run that fails.
  std::optional<Product> failure_case_;
  Value before_;
  Value after_;
  Value::List steps_;
  std::vector<std::string> warnings_;
  std::map<std::string, std::string> product_makers_;
  std::string exporter_;
  bool graphs_changed_ = false;
  bool gave_up_repeating_ = false;
};

}  // namespace

Pipeline Pipeline::load(const std::string& name_or_path, const PipelineSettings& settings) {
  return Pipeline(resolve_pipeline(name_or_path, settings, MissingParams::Refuse));
}

Pipeline Pipeline::from_text(std::string_view yaml, const PipelineSettings& settings, const std::string& name) {
  return Pipeline(resolve_text(yaml, name, settings));
}

Pipeline Pipeline::of_passes(const std::vector<std::string>& passes, const PipelineSettings& settings) {
  return Pipeline(resolve_passes(passes, settings));
}

RunResult Pipeline::run(const Bytes& tflite_file, const RunOptions& options) const {
  return Run(*resolved_, options).execute([&] { return tflite_file; });
}

RunResult Pipeline::run_file(const std::string& path, const RunOptions& options) const {
  return Run(*resolved_, options).execute([&] { return read_model_file(path); });
}

std::vector<std::string> Pipeline::files() const { return resolved_->files_read(); }

std::vector<std::string> Pipeline::available_passes() const { return resolved_->library.pass_names(); }

}  // namespace tflpipe
