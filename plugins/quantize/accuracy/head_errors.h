#pragma once

#include "accuracy/trial.h"
#include "plan.h"

namespace tflpipe::quantizer {

/// The mean error of each channel of the heads: the planned convolutions and dense layers that no other one follows.
/// Whatever bias the rounding in all earlier layers adds up to, a head's own bias can take it off again.
/// Heads for which the trial has too few values are left out.
std::map<OpId, std::vector<float>> mean_head_errors(const Model& source, const Model& quantized, const Plan& plan,
                                                    const Trial& trial, int jobs);

}  // namespace tflpipe::quantizer
