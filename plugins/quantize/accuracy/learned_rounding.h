#pragma once

// Rounding each weight to its nearest step is not the best that can be done: the inputs of a layer are correlated, so
// the error of one weight can be made up for by those that are yet to be rounded. This is the method of GPTQ (Frantar
// and others, 2022), with the second moments of the inputs kept in blocks along the diagonal, which bounds the memory.

#include "calibration/dataset.h"
#include "encoding.h"
#include "plan.h"

namespace tflpipe::quantizer {

/// Each of `rounded` is a copy of `source` whose weights were rounded to the nearest step, and gives the scales to use.
LearnedWeights learn_rounding(const Model& source, std::span<const Model> rounded, const Dataset& samples,
                              PassContext& context);

}  // namespace tflpipe::quantizer
