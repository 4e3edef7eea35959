#pragma once

// Where a model's error comes from. Trying each layer alone takes a run of the whole model for each, so time would grow
// with the square of the depth. Instead, a fixed number of runs try segments of neighbouring layers, and the noisiest
// segments are halved and tried again. The errors of different segments add up nearly as independent noises do.

#include "accuracy/trial.h"
#include "scheme.h"

namespace tflpipe::quantizer {

struct Segment {
  std::vector<OpId> layers;
  /// At the outputs when these layers alone are quantised, as a share of the signal's power.
  double noise = 0;
  /// See `work_of`.
  double work = 0;
  /// Of their constants.
  double elements = 0;
};

/// Divides the layers of `plan`, each at its planned type. `decibels` says how good a score is.
std::vector<Segment> survey_segments(const Model& source, const Scheme& scheme, const Plan& plan, const Trial& trial,
                                     double (metrics::Score::*decibels)() const, PassContext& context);

}  // namespace tflpipe::quantizer
