#pragma once

#include "calibration/dataset.h"
#include "settings.h"

namespace tflpipe::quantizer {

/// Samples and the original model's results for them, in memory, against which other models are measured.
using Trial = metrics::Yardstick;

/// Takes at most `count` samples, and fewer if they are large.
Trial make_trial(const Model& original, const Dataset& dataset, std::size_t count, const Settings& settings, int jobs);

}  // namespace tflpipe::quantizer
