#include "calibration/calibration.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe::quantizer {
namespace {

/// The magnitude above which a sample is an outlier: well above nine in ten, and further still if those vary widely
/// themselves, as recordings of sound do.
float fence(const std::vector<SampleMagnitude>& samples, float SampleMagnitude::* measure) {
  constexpr std::size_t fewest_samples = 8;
  std::vector<float> sorted;
  sorted.reserve(samples.size());
  for (const SampleMagnitude& sample : samples) sorted.push_back(sample.*measure);
  std::ranges::sort(sorted);
  if (sorted.size() < fewest_samples || sorted[sorted.size() / 2] == 0) return HUGE_VALF;
  const float high = sorted[(sorted.size() - 1) * 9 / 10];
  const float spread = high / sorted[sorted.size() / 2];
  return high * std::max(1.75F, spread * spread);
}

void warn_of_outliers(PassContext& context, std::vector<std::size_t> positions) {
  constexpr std::size_t most_named = 8;
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  std::string named;
  for (std::size_t i = 0; i < std::min(positions.size(), most_named); ++i) {
    named += fmt::format("{}{}", i == 0 ? "" : ", ", positions[i]);
  }
  context.warn(
      fmt::format("{} calibration sample(s) hold far larger values than the rest and were left out ({}{}); "
                  "such inputs will be clipped. Set drop_outliers to false if they are real",
                  positions.size(), named, positions.size() > most_named ? ", ..." : ""));
  context.report("outlier_samples", positions);
}

void drop_outliers(Calibration& calibration, Histograms histograms, PassContext& context) {
  const std::vector<SampleMagnitude> magnitudes = calibration.statistics.samples;
  const SampleMagnitude limit{fence(magnitudes, &SampleMagnitude::inputs),
                              fence(magnitudes, &SampleMagnitude::activations)};
  std::vector<std::size_t> dropped;
  const auto ordinary_part = [&](const Dataset& dataset, const std::vector<SampleMagnitude>& measured) {
    return dataset.filtered([&](std::size_t index) {
      const bool is_outlier = measured[index].inputs > limit.inputs || measured[index].activations > limit.activations;
      if (is_outlier) dropped.push_back(dataset.position(index));
      return !is_outlier;
    });
  };
  calibration.samples = ordinary_part(calibration.samples, magnitudes);
  if (!dropped.empty())
    calibration.statistics = collect_statistics(context.model(), calibration.samples, histograms, context);
  calibration.held_out =
      ordinary_part(calibration.held_out,
                    collect_statistics(context.model(), calibration.held_out, Histograms::Without, context).samples);
  if (!dropped.empty()) warn_of_outliers(context, dropped);
}

void warn_of_silent_inputs(const Statistics& statistics, PassContext& context) {
  for (const Graph graph : entry_graphs(context.model())) {
    for (const Tensor input : graph.inputs()) {
      const TensorStatistics* seen = statistics.find(input);
      if (seen == nullptr || seen->unbounded || seen->range.width() > 0 || input.shape().element_count() == 0) continue;
      context.warn(
          fmt::format("{} is zero in every calibration sample, so any other value will be clipped", describe(input)));
    }
  }
}

/// Whether the file holds states of its own, other than zeros and those that its frames lead to.
bool has_other_states(const Dataset& given, const Dataset& stream) {
  for (std::size_t index = 0; index < stream.size(); ++index) {
    const std::vector<Array> stored = given[index].calls.front().inputs;
    const std::vector<Array> reached = stream[index].calls.front().inputs;
    for (const metrics::Feedback& pair : stream.fed_back()) {
      const auto energy = metrics::Energy::between(stored[pair.input].to_floats(), reached[pair.input].to_floats());
      if (energy.nonzero > 0 && energy.decibels() < 60) return true;
    }
  }
  return false;
}

/// Reads and divides the samples; the statistics are yet to come.
Calibration open_samples(PassContext& context, const Settings& settings) {
  const Model& model = context.model();
  if (settings.state.empty()) metrics::ask_about_feedback(model.main(), "state");
  const std::vector<metrics::Feedback> fed_back = metrics::read_feedback(model.main(), settings.state);
  const Dataset given = Dataset::open(settings.calibration.value(), settings.scaling, fed_back, context);
  if (fed_back.empty()) {
    const auto [samples, held_out] = given.split();
    return {samples, held_out, {}};
  }
  const Dataset stream = given.in_closed_loop(model, fed_back);
  const auto [samples, held_out] = stream.split();
  // Recorded states may come from further along a stream than these frames reach.
  const bool needs_both = stream.size() < given.size() || has_other_states(given, stream);
  return {needs_both ? samples.followed_by(given) : samples, held_out, {}, stream};
}

}  // namespace

Calibration calibrate(PassContext& context, const Settings& settings) {
  try {
    Calibration calibration = open_samples(context, settings);
    calibration.statistics =
        collect_statistics(context.model(), calibration.samples, histograms_for(settings), context);
    if (settings.has_integer_activations()) {
      if (settings.drop_outliers) drop_outliers(calibration, histograms_for(settings), context);
      warn_of_silent_inputs(calibration.statistics, context);
    }
    return calibration;
  } catch (const NoKernelError& error) {
    throw ModelError(
        fmt::format("cannot run the model to calibrate it: {}; load a plugin that defines the operator, or "
                    "use a mode that needs no data",
                    error.what()));
  }
}

}  // namespace tflpipe::quantizer
