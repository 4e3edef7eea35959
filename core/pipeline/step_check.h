#pragma once

// Holds one exact or close step to the rule that a tensor which survives it keeps its value.
//
// Each changed operator is fed the values that the model had before, and each surviving tensor that it writes is
// compared at once. So an error is seen where it arises, however little of it would reach the outputs, and rounding
// does not add up along the network. Only a change to operators with effects needs the whole model run again.

#include <string>
#include <vector>

#include "pipeline/evidence.h"
#include "pipeline/model_change.h"
#include "pipeline/step_state.h"
#include "pipeline/trial.h"

namespace tflpipe {

/// Throws CheckError that names the first tensor that differs. `trials` hold the values of the model before the step;
/// afterwards they hold those of the model after it, or are empty if they no longer fit it.
StepFindings check_step(const ModelChange& change, const PassClaims& claims, const Tolerance& tolerance,
                        std::vector<Trial>& trials);

}  // namespace tflpipe
