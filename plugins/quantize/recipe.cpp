#include "recipe.h"

#include <algorithm>

#include "accuracy/equalize.h"
#include "accuracy/head_errors.h"
#include "accuracy/learned_rounding.h"
#include "accuracy/patches.h"
#include "accuracy/work.h"
#include "integer/planner.h"
#include "tflpipe/error.h"
#include "weights/stored_weights.h"

namespace tflpipe::quantizer {
namespace {

// The work that measuring one recipe may take; see `affordable_samples`.
constexpr double work_per_recipe = 4e8;
// Two equally good recipes measure about this far apart. A method that helps in theory gets the benefit of the doubt.
constexpr double chance_db = 0.3;
// Clipping looks better on the samples that set the ranges than it is on new ones.
constexpr double clipping_gain_db = 0.5;
// Once equalised, all channels come near the end of the range, so new inputs pass it more often.
constexpr float equalized_headroom = 1.1F;

double activation_steps(Mode mode) { return mode == Mode::Int8 || mode == Mode::DynamicRange ? 255 : 32767; }

std::optional<Recipe> equalized(const Recipe& plain, PassContext& context, const Settings& settings,
                                const std::optional<Calibration>& calibration) {
  if (!settings.equalize || settings.mode == Mode::Float16) return std::nullopt;
  const auto model = std::make_shared<Model>(*plain.source);
  Recipe recipe = plain;
  recipe.source = model;
  if (settings.fit_ranges) recipe.options.ranges.headroom = equalized_headroom;
  if (!calibration) {
    recipe.equalized_groups = equalize_weights(*model);
  } else {
    // Evened on the very samples that set the ranges, every channel would just fit, and new inputs would overflow many.
    const Dataset half =
        calibration->samples.thinned(std::min<std::size_t>((calibration->samples.size() + 1) / 2, 128));
    recipe.equalized_groups = equalize(
        *model, collect_statistics(*model, half, Histograms::Without, context), activation_steps(settings.mode),
        settings.mode == Mode::Int8 && settings.include.empty() && settings.exclude.empty());
  }
  if (recipe.equalized_groups == 0) return std::nullopt;
  if (settings.has_integer_activations()) {
    recipe.statistics = std::make_shared<Statistics>(
        extend_statistics(*plain.statistics, *model, calibration->samples, histograms_for(settings), context));
  }
  return recipe;
}

Plan activation_types(Plan plan) {
  for (auto& [op, dtype] : plan) dtype = dtype == DType::Int4 ? DType::Int8 : dtype;
  return plan;
}

/// For each type that the weights may come to have.
Recipe with_learned_rounding(Recipe recipe, PassContext& context, const Settings& settings, const OpSet& excluded,
                             const Dataset& samples) {
  const Scheme scheme = recipe.scheme(settings, excluded);
  std::vector<Model> rounded{scheme.build(*recipe.source, scheme.layers)};
  if (settings.weight_type == DType::Int4) rounded.push_back(scheme.build(*recipe.source, scheme.wider));
  else if (settings.size)
    rounded.push_back(scheme.build(*recipe.source, scheme.narrowed(scheme.layers, scheme.narrowable)));
  recipe.options.learned = std::make_shared<LearnedWeights>(learn_rounding(*recipe.source, rounded, samples, context));
  return recipe;
}

/// Keeps the best recipe so far.
class Contest {
 public:
  Contest(Recipe first, const Dataset& samples, PassContext& context, const Settings& settings, const OpSet& excluded)
      : best_(std::move(first)),
        trial_(make_trial(*best_.source, samples, affordable_samples(*best_.source, work_per_recipe, 4, 256), settings,
                          context.jobs())),
        context_(context),
        settings_(settings),
        excluded_(excluded) {}

  const Recipe& best() const { return best_; }

  /// Adopts the recipe if it beats the best one by more than `margin_db`.
  void enter(const Recipe& recipe, double margin_db) {
    if (!best_db_) best_db_ = measure(best_);
    const double decibels = measure(recipe);
    if (decibels <= *best_db_ + margin_db) return;
    best_ = recipe;
    best_db_ = decibels;
  }

  void correct_heads() {
    const Scheme scheme = best_.scheme(settings_, excluded_);
    const Model quantized = scheme.build(*best_.source, scheme.layers);
    Recipe corrected = best_;
    corrected.options.measured_errors =
        mean_head_errors(*best_.source, quantized, scheme.layers, trial_, context_.jobs());
    if (!corrected.options.measured_errors.empty()) enter(corrected, 0);
  }

 private:
  double measure(const Recipe& recipe) const {
    const Scheme scheme = recipe.scheme(settings_, excluded_);
    return trial_.measure(scheme.build(*recipe.source, scheme.layers), {context_.jobs()}).sqnr_db();
  }

  Recipe best_;
  std::optional<double> best_db_;
  Trial trial_;
  PassContext& context_;
  const Settings& settings_;
  const OpSet& excluded_;
};

Recipe choose_without_data(const Recipe& plain, PassContext& context, const Settings& settings, const OpSet& excluded) {
  // Noise is a poor likeness of real inputs, so only a clear gain on it counts.
  constexpr double clear_gain_db = 3;
  const std::optional<Recipe> even = equalized(plain, context, settings, std::nullopt);
  if (!even) return plain;
  try {
    Contest contest(plain, Dataset::seeded(*plain.source, 8), context, settings, excluded);
    contest.enter(*even, clear_gain_db);
    return contest.best();
  } catch (const ModelError&) {
    return plain;  // These modes also serve models that the evaluator cannot run.
  }
}

}  // namespace

Scheme Recipe::scheme(const Settings& settings, const OpSet& excluded) const {
  if (!settings.has_integer_activations()) return stored_weights_scheme(*source, settings, excluded, options.learned);
  const Planner planner(*source, *statistics, settings, excluded);
  Scheme scheme;
  scheme.layers = planner.layers(settings.activation_type());
  if (settings.mode == Mode::Int8) {
    scheme.wider = planner.layers(DType::Int16);
    std::erase_if(scheme.wider, [&](const auto& layer) { return !scheme.layers.contains(layer.first); });
    for (const auto& [op, dtype] : scheme.layers) {
      if (WeightMatrix::of(find_op(*source, op))) scheme.narrowable.insert(op);
    }
  }
  scheme.complete = [planner](const Plan& layers) {
    Plan plan = layers;
    plan.merge(planner.complete(activation_types(layers)));
    return plan;
  };
  scheme.apply = [seen = statistics, chosen = options, whole = planner.complete(scheme.layers)](Model& model,
                                                                                                const Plan& plan) {
    IntegerOptions options = chosen;
    if (plan != whole) options.measured_errors.clear();
    for (const auto& [op, dtype] : plan) {
      if (dtype == DType::Int4) options.four_bit.insert(op);
    }
    quantize_ops(model, activation_types(plan), *seen, options);
  };
  return scheme;
}

Recipe choose_recipe(PassContext& context, const Settings& settings, const OpSet& excluded,
                     const std::optional<Calibration>& calibration) {
  Recipe plain{std::make_shared<Model>(context.model()), nullptr};
  if (!calibration) return choose_without_data(plain, context, settings, excluded);
  plain.statistics = std::make_shared<Statistics>(calibration->statistics);
  plain.options.per_axis_dense = settings.per_axis_dense;
  plain.options.fed_back = calibration->samples.fed_back();
  // Widening pays on inputs that calibration has not seen, so its samples cannot judge it.
  if (settings.fit_ranges) plain.options.ranges.rule = RangeRule::Widened;

  Contest contest(plain, calibration->samples, context, settings, excluded);
  if (const auto even = equalized(plain, context, settings, calibration)) contest.enter(*even, -chance_db);
  const bool corrects_bias = settings.correct_bias && settings.has_integer_activations();
  if (corrects_bias) {
    Recipe corrected = contest.best();
    corrected.options.corrects_bias = true;
    contest.enter(corrected, -chance_db);
  }
  if (settings.fit_ranges && settings.mode == Mode::Int8) {
    Recipe clipped = contest.best();
    clipped.options.ranges.rule = RangeRule::LeastError;
    contest.enter(clipped, clipping_gain_db);
  }
  if (settings.learn_rounding && settings.mode != Mode::Float16) {
    // With a size to reach, most of the gain lies in layers of four bits, which the contest does not see.
    contest.enter(with_learned_rounding(contest.best(), context, settings, excluded, calibration->samples),
                  settings.size ? -HUGE_VAL : -chance_db);
  }
  if (corrects_bias) contest.correct_heads();
  return contest.best();
}

}  // namespace tflpipe::quantizer
