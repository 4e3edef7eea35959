#include "methods.h"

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

// The work that measuring one candidate may take; see `affordable_samples`.
constexpr double work_per_candidate = 4e8;
// Two equally good candidates measure about this far apart. A tie goes to a method that helps in theory.
constexpr double chance_db = 0.3;
// Clipping looks better on the samples that set the ranges than it is on new ones.
constexpr double clipping_gain_db = 0.5;
// Once equalised, all channels come near the end of the range, so new inputs pass it more often.
constexpr float equalized_headroom = 1.1F;

double activation_steps(Mode mode) { return mode == Mode::Int8 || mode == Mode::DynamicRange ? 255 : 32767; }

std::optional<PreparedModel> equalized(const PreparedModel& plain, PassContext& context, const Settings& settings,
                                       const std::optional<Calibration>& calibration) {
  if (!settings.equalize || settings.mode == Mode::Float16) return std::nullopt;
  const auto model = std::make_shared<Model>(*plain.source);
  PreparedModel prepared = plain;
  prepared.source = model;
  if (settings.fit_ranges) prepared.options.ranges.headroom = equalized_headroom;
  if (!calibration) {
    prepared.equalized_groups = equalize_weights(*model);
  } else {
    // Evened on the very samples that set the ranges, every channel would just fit, and new inputs would overflow many.
    const Dataset half =
        calibration->samples.thinned(std::min<std::size_t>((calibration->samples.size() + 1) / 2, 128));
    prepared.equalized_groups = equalize(
        *model, collect_statistics(*model, half, Histograms::Without, context), activation_steps(settings.mode),
        settings.mode == Mode::Int8 && settings.include.empty() && settings.exclude.empty());
  }
  if (prepared.equalized_groups == 0) return std::nullopt;
  if (settings.has_integer_activations()) {
    prepared.statistics = std::make_shared<Statistics>(
        extend_statistics(*plain.statistics, *model, calibration->samples, histograms_for(settings), context));
  }
  return prepared;
}

Plan activation_types(Plan plan) {
  for (auto& [op, dtype] : plan) dtype = dtype == DType::Int4 ? DType::Int8 : dtype;
  return plan;
}

/// For each type that the weights may come to have.
PreparedModel with_learned_rounding(PreparedModel prepared, PassContext& context, const Settings& settings,
                                    const OpSet& excluded, const Dataset& samples) {
  const Scheme scheme = prepared.scheme(settings, excluded);
  std::vector<Model> rounded{scheme.build(*prepared.source, scheme.layers)};
  if (settings.weight_type == DType::Int4) rounded.push_back(scheme.build(*prepared.source, scheme.wider));
  else if (settings.size)
    rounded.push_back(scheme.build(*prepared.source, scheme.narrowed(scheme.layers, scheme.narrowable)));
  prepared.options.learned =
      std::make_shared<LearnedWeights>(learn_rounding(*prepared.source, rounded, samples, context));
  return prepared;
}

/// Keeps the best candidate so far.
class MethodSearch {
 public:
  MethodSearch(PreparedModel first, const Dataset& samples, PassContext& context, const Settings& settings,
               const OpSet& excluded)
      : best_(std::move(first)),
        trial_(make_trial(*best_.source, samples, affordable_samples(*best_.source, work_per_candidate, 4, 256),
                          settings, context.jobs())),
        context_(context),
        settings_(settings),
        excluded_(excluded) {}

  const PreparedModel& best() const { return best_; }

  /// Adopts the candidate if it beats the best one by more than `margin_db`.
  void consider(const PreparedModel& prepared, double margin_db) {
    if (!best_db_) best_db_ = measure(best_);
    const double decibels = measure(prepared);
    if (decibels <= *best_db_ + margin_db) return;
    best_ = prepared;
    best_db_ = decibels;
  }

  void correct_heads() {
    const Scheme scheme = best_.scheme(settings_, excluded_);
    const Model quantized = scheme.build(*best_.source, scheme.layers);
    PreparedModel corrected = best_;
    corrected.options.measured_errors =
        mean_head_errors(*best_.source, quantized, scheme.layers, trial_, context_.jobs());
    if (!corrected.options.measured_errors.empty()) consider(corrected, 0);
  }

 private:
  double measure(const PreparedModel& prepared) const {
    const Scheme scheme = prepared.scheme(settings_, excluded_);
    return trial_.measure(scheme.build(*prepared.source, scheme.layers), {context_.jobs()}).sqnr_db();
  }

  PreparedModel best_;
  std::optional<double> best_db_;
  Trial trial_;
  PassContext& context_;
  const Settings& settings_;
  const OpSet& excluded_;
};

PreparedModel choose_without_data(const PreparedModel& plain, PassContext& context, const Settings& settings,
                                  const OpSet& excluded) {
  // Noise is a poor likeness of real inputs, so only a clear gain on it counts.
  constexpr double clear_gain_db = 3;
  const std::optional<PreparedModel> even = equalized(plain, context, settings, std::nullopt);
  if (!even) return plain;
  try {
    MethodSearch search(plain, Dataset::seeded(*plain.source, 8), context, settings, excluded);
    search.consider(*even, clear_gain_db);
    return search.best();
  } catch (const ModelError&) {
    return plain;  // These modes also serve models that the evaluator cannot run.
  }
}

}  // namespace

Scheme PreparedModel::scheme(const Settings& settings, const OpSet& excluded) const {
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

PreparedModel choose_methods(PassContext& context, const Settings& settings, const OpSet& excluded,
                             const std::optional<Calibration>& calibration) {
  PreparedModel plain{std::make_shared<Model>(context.model()), nullptr};
  if (!calibration) return choose_without_data(plain, context, settings, excluded);
  plain.statistics = std::make_shared<Statistics>(calibration->statistics);
  plain.options.per_axis_dense = settings.per_axis_dense;
  plain.options.fed_back = calibration->samples.fed_back();
  // Widening pays on inputs that calibration has not seen, so its samples cannot judge it.
  if (settings.fit_ranges) plain.options.ranges.rule = RangeRule::Widened;

  MethodSearch search(plain, calibration->samples, context, settings, excluded);
  if (const auto even = equalized(plain, context, settings, calibration)) search.consider(*even, -chance_db);
  const bool corrects_bias = settings.correct_bias && settings.has_integer_activations();
  if (corrects_bias) {
    PreparedModel corrected = search.best();
    corrected.options.corrects_bias = true;
    search.consider(corrected, -chance_db);
  }
  if (settings.fit_ranges && settings.mode == Mode::Int8) {
    PreparedModel clipped = search.best();
    clipped.options.ranges.rule = RangeRule::LeastError;
    search.consider(clipped, clipping_gain_db);
  }
  if (settings.learn_rounding && settings.mode != Mode::Float16) {
    // With a size to reach, most of the gain lies in layers of four bits, which the search does not see.
    search.consider(with_learned_rounding(search.best(), context, settings, excluded, calibration->samples),
                    settings.size ? -HUGE_VAL : -chance_db);
  }
  if (corrects_bias) search.correct_heads();
  return search.best();
}

}  // namespace tflpipe::quantizer
