#include "assessment.h"

#include <fmt/core.h>

#include <algorithm>

#include "accuracy/floor.h"
#include "accuracy/layers.h"
#include "accuracy/work.h"
#include "convert/interface.h"
#include "findings.h"
#include "integer/interface_ranges.h"
#include "tflpipe/error.h"

namespace tflpipe::quantizer {
namespace {

// The work that each measurement may take; see `affordable_samples`.
constexpr double work_for_sensitivities = 2e9;
constexpr double work_for_result = 2e9;
constexpr double work_for_floor_step = 4e9;
constexpr std::size_t most_samples = 500;
// Errors in state take many frames to add up.
constexpr std::size_t most_frames = 2000;

std::vector<OpId> layers_of(const Scheme& scheme) {
  std::vector<OpId> layers;
  layers.reserve(scheme.layers.size());
  for (const auto& [op, dtype] : scheme.layers) layers.push_back(op);
  return layers;
}

void tell_of_widening(PassContext& context, const Settings& settings, const Scheme& scheme, const Plan& layers) {
  const auto wide =
      std::ranges::count_if(layers, [&](const auto& layer) { return layer.second != scheme.layers.at(layer.first); });
  const std::string counts = fmt::format("{} of {} layers are in 16 bits and {} in float", wide, scheme.layers.size(),
                                         scheme.layers.size() - layers.size());
  if (settings.floor.is_set()) context.note("to reach the floor, " + counts);
  else if (layers != scheme.layers && settings.calibration)
    context.warn("quantising every layer would ruin the model, or nearly so; " + counts);
  else if (layers != scheme.layers)
    context.warn(
        fmt::format("quantising every layer ruins the results on seeded inputs, so {}. Real samples as "
                    "`calibration` may show that fewer will do; with min_sqnr_db=-100 all are quantised",
                    counts));
}

}  // namespace

Assessment::Assessment(PassContext& context, const Settings& settings, const Calibration& calibration,
                       const Recipe& recipe, const Scheme& scheme)
    : context_(context),
      settings_(settings),
      calibration_(calibration),
      source_(*recipe.source),
      statistics_(*recipe.statistics),
      scheme_(scheme),
      test_(make_trial(context.model(), calibration.test_samples(),
                       calibration.stream ? most_frames : affordable(work_for_result, 16, most_samples), settings,
                       context.jobs())) {
  if (!settings.floor.names_classes()) return;
  const metrics::Score own = test_.first(1).measure(source_, {});
  if (own.classes() == nullptr)
    throw UsageError("min_agreement and min_accuracy need a model whose first output holds a score for each class");
  if (settings.floor.accuracy && !own.classes()->accuracy())
    throw UsageError("min_accuracy needs an array 'labels' in the calibration file, with one class for each sample");
}

Plan Assessment::reach_floor() {
  std::vector<Trial> trials{test_};
  if (calibration_.held_out.size() > 0 && !calibration_.stream) {
    trials.push_back(make_trial(context_.model(), calibration_.samples,
                                affordable(work_for_floor_step, 8, most_samples), settings_, context_.jobs()));
  }
  Scheme whole = scheme_;
  whole.apply = [this](Model& model, const Plan& plan) {
    scheme_.apply(model, plan);
    model = as_called(std::move(model));
  };
  const FloorSearch search(source_, whole, settings_, trials, context_);
  std::optional<Plan> layers = scheme_.layers;
  if (!search.is_needless()) {
    measure_sensitivities(layers_of(scheme_), 8 * work_for_sensitivities);
    layers = search.run(sensitivities_);
  }
  if (layers) {
    if (settings_.floor.is_set()) context_.waive_default_floor();
    tell_of_widening(context_, settings_, scheme_, *layers);
    return *layers;
  }
  const std::string reached = search.what_was_reached(sensitivities_) + advice();
  if (settings_.floor.is_set()) throw CheckError("the accuracy floor is out of reach: " + reached);
  context_.warn("no choice of layers keeps the model sound: " + reached);
  fails_on_calibration_ = !ruin(test_.measure(whole.build(source_, whole.layers), {context_.jobs()}), {});
  return scheme_.layers;
}

std::string Assessment::advice() const {
  if (settings_.io != DType::Float32 && bit_width(settings_.io) == 8)
    return "; 8-bit inputs and outputs have 256 steps each, so try io=float32 or io=int16";
  return settings_.strict && !settings_.floor.is_set() ? "; without strict, some layers could stay in float" : "";
}

void Assessment::report(const Model& quantized, const Plan& plan) {
  report_score(context_, test_.measure(as_called(quantized), {context_.jobs()}), calibration_);
  if (!settings_.layers) return;
  const Trial few = test_.first(affordable(work_for_result / 16, 2, 32));
  const std::map<OpId, double> errors = result_errors(source_, quantized, scheme_.layers, few, context_.jobs());
  if (sensitivities_.empty()) {
    // Each layer takes a copy and a run of the whole model, so in a large one only the noisiest are measured.
    std::vector<OpId> layers = layers_of(scheme_);
    std::ranges::stable_sort(layers, {}, [&](OpId op) { return errors.contains(op) ? errors.at(op) : HUGE_VAL; });
    const std::size_t count = std::max<std::size_t>(8, affordable_variants(source_, 25 * work_for_sensitivities));
    while (layers.size() > count) layers.pop_back();
    measure_sensitivities(layers, work_for_sensitivities);
  }
  report_layers(context_, plan, errors, sensitivities_);
}

void Assessment::offer_to_runner() const {
  const Dataset& samples = fails_on_calibration_ ? calibration_.samples : calibration_.test_samples();
  const Dataset offered = samples.of_main_graph().thinned(calibration_.stream ? most_frames : most_samples);
  if (offered.size() == 0) return;
  context_.offer_samples(offered.size(), [offered](std::size_t index) { return offered[index].calls.front().inputs; });
}

Model Assessment::as_called(Model model) const {
  round_interface(model, settings_.io, InterfaceRanges(model, statistics_, calibration_.samples.fed_back()));
  return model;
}

std::size_t Assessment::affordable(double work, std::size_t fewest, std::size_t most) const {
  return affordable_samples(source_, work, fewest, most);
}

void Assessment::measure_sensitivities(const std::vector<OpId>& layers, double work) {
  const Trial few =
      test_.first(affordable(work / static_cast<double>(layers.size() + 1), 1, calibration_.stream ? 256 : 32));
  sensitivities_ = sensitivities(source_, scheme_, layers, few, context_);
}

Plan reach_floor_on_noise(PassContext& context, const Settings& settings, const Model& source, const Scheme& scheme) {
  // Half floats are checked weight by weight.
  if (settings.mode == Mode::Float16 || scheme.layers.empty()) return scheme.layers;
  try {
    const std::size_t count = affordable_samples(source, work_for_result / 16, 2, 16);
    const Trial trial = make_trial(source, Dataset::seeded(source, count), count, settings, context.jobs());
    const FloorSearch search(source, scheme, settings, {trial}, context);
    if (search.is_needless()) return scheme.layers;
    const Plan layers =
        search.run(sensitivities(source, scheme, layers_of(scheme), trial.first(2), context)).value_or(scheme.layers);
    tell_of_widening(context, settings, scheme, layers);
    return layers;
  } catch (const ModelError&) {
    return scheme.layers;  // These modes also serve models that the evaluator cannot run.
  }
}

}  // namespace tflpipe::quantizer
