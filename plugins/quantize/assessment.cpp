#include "assessment.h"

#include <fmt/core.h>

#include <algorithm>

#include "accuracy/floor.h"
#include "accuracy/layers.h"
#include "accuracy/size_budget.h"
#include "accuracy/work.h"
#include "convert/interface.h"
#include "findings.h"
#include "integer/interface_ranges.h"
#include "tflpipe/error.h"
#include "verify/metrics/floor_fields.h"
#include "verify/own_metric.h"

namespace tflpipe::quantizer {
namespace {

// The work that each measurement may take; see `affordable_samples`.
constexpr double work_for_sensitivities = 2e9;
constexpr double work_for_result = 2e9;
constexpr double work_for_floor_step = 4e9;
constexpr std::size_t most_samples = 500;
// A task's score counts whole answers, so it takes more samples than a ratio does.
constexpr std::size_t fewest_for_a_task = 32;
// Errors in state take many frames to add up.
constexpr std::size_t most_frames = 2000;

std::vector<OpId> layers_of(const Scheme& scheme) {
  std::vector<OpId> layers;
  layers.reserve(scheme.layers.size());
  for (const auto& [op, dtype] : scheme.layers) layers.push_back(op);
  return layers;
}

void tell_of_types(PassContext& context, const Settings& settings, const Model& source, const Scheme& scheme,
                   const Plan& layers) {
  if (layers == scheme.layers) return;
  std::map<std::string, int> counts;
  double work = 0;
  double widened_work = 0;
  for (const auto& [op, own] : scheme.layers) {
    const DType dtype = layers.contains(op) ? layers.at(op) : DType::Float32;
    ++counts[std::string(to_string(dtype))];
    work += work_of(find_op(source, op));
    if (bit_width(dtype) > bit_width(own)) widened_work += work_of(find_op(source, op));
  }
  std::string text;
  for (const auto& [type, count] : counts) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, type);
  if (widened_work > 0) text += fmt::format("; the wider ones do {:.0f}% of the work", 100 * widened_work / work);
  context.report("precisions", Value::Map(counts.begin(), counts.end()));
  if (settings.size) return context.note("to fit the size, the layers are " + text);
  if (settings.floor.is_set() || has_metric_floor(context.run_options()))
    return context.note("to reach the floor, the layers are " + text);
  if (settings.calibration)
    return context.note(fmt::format("to keep the task, the layers are {}. mixed=false keeps one type", text));
  context.warn(
      fmt::format("one type ruins the results on random inputs, so the layers are {}. Real samples as "
                  "`calibration` may show that less will do, and mixed=false keeps one type",
                  text));
}

void drop_trials_with_nothing_to_score(std::vector<Trial>& trials, const Model& source, int jobs) {
  std::string reason;
  std::erase_if(trials, [&](const Trial& trial) {
    const metrics::TaskScore own = trial.measure(source, {jobs}).task.value_or(metrics::TaskScore());
    reason = own.detail;
    return !own.value;
  });
  if (!trials.empty()) return;
  throw UsageError(fmt::format(
      "min_score cannot be measured, since {}. Check the words of task, and that the samples are typical and scaled as "
      "the app scales them",
      reason));
}

}  // namespace

Assessment::Assessment(PassContext& context, const Settings& settings, const Calibration& calibration,
                       const PreparedModel& prepared, const Scheme& scheme)
    : context_(context),
      settings_(settings),
      calibration_(calibration),
      source_(*prepared.source),
      statistics_(*prepared.statistics),
      scheme_(scheme),
      test_(make_trial(
          context.model(), calibration.test_samples(),
          calibration.stream
              ? most_frames
              : affordable(work_for_result, settings.task.empty() ? 16 : 2 * fewest_for_a_task, most_samples),
          settings, context.jobs())) {
  if (!settings.floor.names_classes()) return;
  const metrics::Score own = test_.first(1).measure(source_, {});
  if (own.classes() == nullptr)
    throw UsageError("min_agreement and min_accuracy need a model whose first output holds a score for each class");
  if (settings.floor.accuracy && !own.classes()->accuracy())
    throw UsageError(
        "min_accuracy needs one class for each calibration sample: an array 'labels', a table's column or sub-folders");
}

Plan Assessment::reach_floor() {
  if (settings_.floor.is_set()) context_.report("floor", to_value(settings_.floor));
  std::vector<Trial> trials{test_};
  if (calibration_.held_out.size() > 0 && !calibration_.stream) {
    trials.push_back(
        make_trial(context_.model(), calibration_.samples,
                   affordable(work_for_floor_step, settings_.task.empty() ? 8 : fewest_for_a_task, most_samples),
                   settings_, context_.jobs()));
  }
  Scheme whole = scheme_;
  whole.apply = [this](Model& model, const Plan& plan) {
    scheme_.apply(model, plan);
    model = as_called(std::move(model));
  };
  const std::size_t trial_count = trials.size();
  if (settings_.floor.score) drop_trials_with_nothing_to_score(trials, source_, context_.jobs());
  FloorSearch search(source_, whole, settings_, trials, context_);
  const std::optional<Plan> found = search.run();
  if (!found) {
    const std::string reached = search.what_was_reached() + advice();
    if (settings_.floor.is_set() || has_metric_floor(context_.run_options()))
      throw CheckError("the accuracy floor is out of reach: " + reached);
    context_.warn("no choice of layers keeps the model sound: " + reached);
    fails_on_calibration_ = !ruin(search.plain_score(), {});
  }
  Plan layers = found.value_or(scheme_.layers);
  if (settings_.size) {
    layers = fit_size(source_, scheme_, layers, settings_, trials.back(), context_);
    const metrics::Score score = test_.measure(whole.build(source_, layers), {context_.jobs()});
    auto missed = missed_floor(score, settings_.floor);
    if (!missed && settings_.floor.is_set()) missed = ruin(score, settings_.floor);
    if (missed) throw CheckError("the size and the accuracy floor cannot both be had: " + *missed);
  }
  if (layers == scheme_.layers && trials.size() == trial_count) score_ = search.plain_score();
  if (settings_.floor.is_set()) context_.waive_default_floor();
  tell_of_types(context_, settings_, source_, scheme_, layers);
  return layers;
}

std::string Assessment::advice() const {
  if (const auto ports = integer_ports(source_, settings_); ports.contains(DType::Int8) || ports.contains(DType::UInt8))
    return "; 8-bit inputs and outputs have 256 steps each, so try io=float32 or io=int16, or io_of for one of them";
  if (settings_.mixed || settings_.floor.is_set())
    return settings_.fallback == Fallback::Int16 ? "; try fallback=float32" : "";
  return settings_.strict ? "; without strict, some layers could be wider"
                          : "; with mixed=true, some layers could be wider";
}

Model Assessment::smaller_if_as_good(Model smaller, Model larger) {
  // A smaller gap may be the luck of the samples.
  constexpr double tolerance_db = 1;
  const metrics::Score before = measure(larger);
  const metrics::Score after = measure(smaller);
  const bool is_as_good =
      !ruin(after, {}, tolerance_db) && after.task_sqnr_db() >= std::min(before.task_sqnr_db(), task_db) - tolerance_db;
  score_ = is_as_good ? after : before;
  return std::move(is_as_good ? smaller : larger);
}

void Assessment::report(const Model& quantized, const Plan& plan) {
  report_score(context_, score_ ? *score_ : measure(quantized), calibration_);
  if (!settings_.layers) return;
  const Trial few = test_.first(affordable(work_for_result / 16, 2, 32));
  const std::map<OpId, double> errors = result_errors(source_, quantized, scheme_.layers, few, context_.jobs());
  // Each layer takes a copy and a run of the whole model, so in a large one only the noisiest are measured.
  std::vector<OpId> layers = layers_of(scheme_);
  std::ranges::stable_sort(layers, {}, [&](OpId op) {
    // The widened ones come first: they are the reason why the others are quiet.
    if (!plan.contains(op) || plan.at(op) != scheme_.layers.at(op)) return -HUGE_VAL;
    return errors.contains(op) ? errors.at(op) : HUGE_VAL;
  });
  const std::size_t count = std::max<std::size_t>(8, affordable_variants(source_, 25 * work_for_sensitivities));
  while (layers.size() > count) layers.pop_back();
  const Trial fewer = test_.first(affordable(work_for_sensitivities / static_cast<double>(layers.size() + 1), 1, 32));
  report_layers(context_, source_, plan, errors, sensitivities(source_, scheme_, layers, fewer, context_));
}

void Assessment::offer_to_runner() const {
  const Dataset& samples = fails_on_calibration_ ? calibration_.samples : calibration_.test_samples();
  const Dataset offered = samples.of_main_graph().thinned(calibration_.stream ? most_frames : most_samples);
  if (offered.size() == 0) return;
  context_.offer_samples(offered.size(), [offered](std::size_t index) { return offered[index].calls.front().inputs; });
}

metrics::Score Assessment::measure(const Model& model) const {
  return test_.measure(as_called(model), {context_.jobs()});
}

Model Assessment::as_called(Model model) const {
  const InterfaceRanges ranges(model, statistics_, calibration_.samples.fed_back());
  for (const auto& [dtype, ports] : integer_ports(model, settings_))
    round_interface(model, dtype,
                    [&, &ports = ports](Tensor port) { return ports.contains(port) ? ranges(port) : std::nullopt; });
  return model;
}

std::size_t Assessment::affordable(double work, std::size_t fewest, std::size_t most) const {
  return affordable_samples(source_, work, fewest, most);
}

Plan reach_floor_on_noise(PassContext& context, const Settings& settings, const Model& source, const Scheme& scheme) {
  // Half floats are checked weight by weight.
  if (settings.mode == Mode::Float16 || scheme.layers.empty()) return scheme.layers;
  try {
    const std::size_t count = affordable_samples(source, work_for_result / 16, 2, 16);
    const Trial trial = make_trial(source, Dataset::seeded(source, count), count, settings, context.jobs());
    Plan layers = FloorSearch(source, scheme, settings, {trial}, context).run().value_or(scheme.layers);
    if (settings.size) layers = fit_size(source, scheme, layers, settings, trial, context);
    tell_of_types(context, settings, source, scheme, layers);
    return layers;
  } catch (const ModelError&) {
    return scheme.layers;  // These modes also serve models that the evaluator cannot run.
  }
}

}  // namespace tflpipe::quantizer
