#pragma once

// Measurements are sized by their work, in multiply-accumulates, rather than by the clock, so that results are the same
// on every run.

#include "tflpipe/model.h"

namespace tflpipe::quantizer {

/// To run it once.
double work_of(Op op);

/// How many runs of the model, within the given limits, take about `work`.
std::size_t affordable_samples(const Model& model, double work, std::size_t fewest, std::size_t most);

/// How many copies of the model can each be edited, prepared and run once.
std::size_t affordable_variants(const Model& model, double work);

}  // namespace tflpipe::quantizer
