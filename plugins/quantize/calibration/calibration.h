#pragma once

#include "calibration/statistics.h"
#include "settings.h"

namespace tflpipe::quantizer {

/// The user's data, divided and observed.
struct Calibration {
  /// The samples that the statistics come from.
  Dataset samples;
  /// Samples that they do not; none if there were too few to spare.
  Dataset held_out;
  Statistics statistics;
  /// For a model whose state is fed back, all frames in their order: errors add up from the first one on.
  std::optional<Dataset> stream{};

  /// The samples on which to judge the result.
  const Dataset& test_samples() const {
    if (stream) return *stream;
    return held_out.size() > 0 ? held_out : samples;
  }
};

inline Histograms histograms_for(const Settings& settings) {
  return settings.mode == Mode::Int8 && settings.fit_ranges ? Histograms::With : Histograms::Without;
}

/// Leaves out, with a warning, the few samples that are far louder than all others: a range wide enough for them
/// would cost every ordinary sample several bits.
Calibration calibrate(PassContext& context, const Settings& settings);

}  // namespace tflpipe::quantizer
