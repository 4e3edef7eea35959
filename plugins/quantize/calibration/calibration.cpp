#include "calibration/calibration.h"

#include <fmt/core.h>

#include <algorithm>

#include "tflpipe/error.h"

namespace tflpipe::quantizer {
namespace {

/// The loudness above which a sample is an outlier: well above nine in ten, and further still if those vary widely
/// themselves, as recordings of sound do.
float fence(const std::vector<Loudness>& samples, float Loudness::* measure) {
  constexpr std::size_t fewest_samples = 8;
  std::vector<float> sorted;
  sorted.reserve(samples.size());
  for (const Loudness& sample : samples) sorted.push_back(sample.*measure);
  std::ranges::sort(sorted);
  if (sorted.size() < fewest_samples || sorted[sorted.size() / 2] == 0) return HUGE_VALF;
  const float high = sorted[(sorted.size() - 1) * 9 / 10];
  const float spread = high / sorted[sorted.size() / 2];
  return high * std::max(1.75F, spread * spread);
}

void warn_of_outliers(PassContext& context, std::vector<std::size_t> positions) {
  constexpr std::size_t most_named = 8;
  std::ranges::sort(positions);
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
  const std::vector<Loudness> loudness = calibration.statistics.samples;
  const Loudness limit{fence(loudness, &Loudness::inputs), fence(loudness, &Loudness::activations)};
  std::vector<std::size_t> dropped;
  const auto ordinary_part = [&](const Dataset& dataset, const std::vector<Loudness>& measured) {
    return dataset.filtered([&](std::size_t index) {
      const bool is_outlier = measured[index].inputs > limit.inputs || measured[index].activations > limit.activations;
      if (is_outlier) dropped.push_back(dataset.position(index));
      return !is_outlier;
    });
  };
  calibration.samples = ordinary_part(calibration.samples, loudness);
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

}  // namespace

Calibration calibrate(PassContext& context, const Settings& settings) {
  const auto [samples, held_out] = Dataset::open(*settings.calibration, settings.scaling, context).split();
  try {
    Calibration calibration{samples, held_out,
                            collect_statistics(context.model(), samples, histograms_for(settings), context)};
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
