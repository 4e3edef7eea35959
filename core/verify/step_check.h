#pragma once

// Holds one exact or close step to the rule that a tensor which survives it keeps its value.
//
// Each changed operator is fed the values that the model had before, and each surviving tensor that it writes is
// compared at once. So an error is seen where it arises, however little of it would reach the outputs, and rounding
// does not add up along the network. Only a change to operators with effects needs the whole model run again.

#include <vector>

#include "verify/evidence.h"
#include "verify/hunt/hunt.h"
#include "verify/trial_series.h"

namespace tflpipe {

struct StepResult {
  StepFindings findings;
  /// The trials that were held, with the values of the model after the step; none if they no longer fit it.
  std::vector<Trial> carried{};
  hunt::Record hunted{};
};

/// Throws CheckError, if it can a Counterexample, that names the first tensor that differs.
/// `trials` stay those of the model before the step.
StepResult check_step(const Promises& promises, const Tolerance& tolerance, TrialSeries& trials, bool hunts);

}  // namespace tflpipe
