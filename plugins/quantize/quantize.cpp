#include "quantize.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "accuracy/floor.h"
#include "accuracy/layers.h"
#include "accuracy/op_pairs.h"
#include "accuracy/work.h"
#include "convert/conversions.h"
#include "convert/float32.h"
#include "convert/interface.h"
#include "findings.h"
#include "integer/lowering.h"
#include "integer/planner.h"
#include "selection.h"

namespace tflpipe::quantizer {
namespace {

// The work that each measurement may take; see `affordable_samples`.
constexpr double work_for_sensitivities = 2e9;
constexpr double work_for_result = 2e9;
constexpr double work_for_floor_step = 4e9;
constexpr std::size_t most_samples = 500;

/// What an input or output must hold; nothing if it has no real values, or no finite ones.
std::optional<Range> interface_range(Tensor tensor, const Statistics& statistics) {
  if (has_encoding(tensor)) return Encoding::of(tensor.type()).range();
  const TensorStatistics* seen = is_float32(tensor) ? statistics.find(tensor) : nullptr;
  return seen != nullptr && !seen->unbounded ? std::optional(seen->range) : std::nullopt;
}

/// The measurements on the user's data.
class Assessment {
 public:
  Assessment(PassContext& context, const Settings& settings, const Calibration& calibration, const Recipe& recipe,
             const Scheme& scheme)
      : context_(context),
        settings_(settings),
        calibration_(calibration),
        source_(*recipe.source),
        statistics_(*recipe.statistics),
        scheme_(scheme),
        test_(context.model(), calibration.test_samples(), affordable(work_for_result, 16, most_samples),
              context.jobs()) {}

  /// The layers to quantise so that the floor holds.
  Plan reach_floor() {
    std::vector<Trial> trials{test_};
    if (calibration_.held_out.size() > 0) {
      trials.emplace_back(context_.model(), calibration_.samples, affordable(work_for_floor_step, 8, most_samples),
                          context_.jobs());
    }
    Scheme whole = scheme_;
    whole.apply = [this](Model& model, const Plan& plan) {
      scheme_.apply(model, plan);
      model = as_called(std::move(model));
    };
    const FloorSearch search(source_, whole, settings_.floor, trials, context_);
    measure_sensitivities(all_layers(), 8 * work_for_sensitivities);
    const Plan layers = search.run(sensitivities_);
    const auto wide = std::ranges::count_if(
        layers, [&](const auto& layer) { return layer.second != scheme_.layers.at(layer.first); });
    context_.note(fmt::format("to reach the floor, {} of {} layers are in 16 bits and {} in float", wide,
                              scheme_.layers.size(), scheme_.layers.size() - layers.size()));
    return layers;
  }

  void report(const Model& quantized, const Plan& plan) {
    report_score(context_, test_.measure(as_called(quantized), context_.jobs()), test_,
                 calibration_.held_out.size() > 0);
    if (!settings_.layers) return;
    const Trial few = test_.first(affordable(work_for_result / 16, 2, 32));
    const std::map<OpId, double> errors = result_errors(source_, quantized, scheme_.layers, few, context_.jobs());
    if (sensitivities_.empty()) {
      // Each layer takes a copy and a run of the whole model, so in a large one only the noisiest are measured.
      std::vector<OpId> layers = all_layers();
      std::ranges::stable_sort(layers, {}, [&](OpId op) { return errors.contains(op) ? errors.at(op) : HUGE_VAL; });
      const std::size_t count = std::max<std::size_t>(8, affordable_variants(source_, 25 * work_for_sensitivities));
      while (layers.size() > count) layers.pop_back();
      measure_sensitivities(layers, work_for_sensitivities);
    }
    report_layers(context_, plan, errors, sensitivities_);
  }

 private:
  /// Integer inputs and outputs round too, even where the layer beside them is in float.
  Model as_called(Model model) const {
    round_interface(model, settings_.io, [&](Tensor tensor) { return interface_range(tensor, statistics_); });
    return model;
  }

  std::size_t affordable(double work, std::size_t fewest, std::size_t most) const {
    return affordable_samples(source_, work, fewest, most);
  }

  std::vector<OpId> all_layers() const {
    std::vector<OpId> layers;
    layers.reserve(scheme_.layers.size());
    for (const auto& [op, dtype] : scheme_.layers) layers.push_back(op);
    return layers;
  }

  void measure_sensitivities(const std::vector<OpId>& layers, double work) {
    const Trial few = test_.first(affordable(work / static_cast<double>(layers.size() + 1), 1, 32));
    sensitivities_ = sensitivities(source_, scheme_, layers, few, context_);
  }

  PassContext& context_;
  const Settings& settings_;
  const Calibration& calibration_;
  const Model& source_;
  const Statistics& statistics_;
  const Scheme& scheme_;
  Trial test_;
  std::map<OpId, double> sensitivities_;
};

void offer_to_runner(PassContext& context, const Dataset& samples) {
  const Dataset offered = samples.of_main_graph().thinned(most_samples);
  if (offered.size() == 0) return;
  context.offer_samples(offered.size(), [offered](std::size_t index) { return offered[index].calls.front().inputs; });
}

void finish_interface(PassContext& context, const Settings& settings, const Statistics& statistics) {
  context.apply(std::array{merge_conversions()});
  if (settings.io == DType::Float32) return;
  retype_interface(context, settings.io, [&](Tensor tensor) {
    const std::optional<Range> range = interface_range(tensor, statistics);
    if (!range && is_float32(tensor))
      context.warn(
          fmt::format("{} stays in float32, since calibration found no finite range for it", describe(tensor)));
    return range;
  });
}

}  // namespace

void quantize_model(PassContext& context, const Settings& settings) {
  Model& model = context.model();
  const OpSet excluded = excluded_ops(model, settings);
  if (std::ranges::none_of(all_ops(model), works_in_float) && settings.io == DType::Float32) {
    context.note("the model has no float operators to quantise");
    return;
  }
  // Weights that are already smaller than the mode would make them stay as they are.
  if (settings.mode != Mode::Float16)
    widen_weights(model, settings.has_integer_activations() ? 0 : bit_width(settings.weight_type));
  if (settings.has_integer_activations()) context.apply(lowerings(settings.activation_type(), excluded));

  const auto calibration = settings.calibration ? std::optional(calibrate(context, settings)) : std::nullopt;
  const Recipe recipe = choose_recipe(context, settings, excluded, calibration);
  const Scheme scheme = recipe.scheme(settings, excluded);
  report_recipe(context, recipe);

  std::optional<Assessment> assessment;
  if (calibration) assessment.emplace(context, settings, *calibration, recipe, scheme);
  const Plan plan = scheme.complete(settings.floor.is_set() ? assessment->reach_floor() : scheme.layers);
  report_float_ops(context, recipe, settings, excluded, plan);
  if (settings.has_integer_activations()) warn_of_uneven_parts(context, recipe, plan);
  if (plan.empty()) context.note("nothing in the model can be quantised in this mode");

  Model quantized = *recipe.source;
  scheme.apply(quantized, plan);
  if (assessment) assessment->report(quantized, plan);
  if (!plan.empty()) model = std::move(quantized);
  for (const auto& [op, dtype] : plan) context.record("quantize", changed(), find_op(model, op));

  if (settings.has_integer_activations()) finish_interface(context, settings, *recipe.statistics);
  if (settings.op_pairs) add_op_pairs(context, *recipe.source, plan);
  if (calibration) offer_to_runner(context, calibration->test_samples());
}

}  // namespace tflpipe::quantizer
