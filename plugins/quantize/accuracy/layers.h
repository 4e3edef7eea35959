#pragma once

#include "accuracy/trial.h"
#include "scheme.h"

namespace tflpipe::quantizer {

using ResultVisitor = std::function<void(std::size_t sample, OpId op, const Array& expected, const Array& actual)>;
/// Runs both models on each sample, and shows `visit` the real values of each planned operator's result in the two.
/// The expected ones are clamped to the quantised range. Different samples are visited on different threads.
void compare_results(const Model& source, const Model& quantized, const Plan& plan, const Trial& trial, int jobs,
                     const ResultVisitor& visit);

/// For each planned operator, the signal-to-noise ratio of its result in `quantized` against that in `source`, which
/// includes the error of all before it.
std::map<OpId, double> result_errors(const Model& source, const Model& quantized, const Plan& plan, const Trial& trial,
                                     int jobs);

/// For each of `layers`, the signal-to-noise ratio at the model's outputs when it alone is quantised.
std::map<OpId, double> sensitivities(const Model& source, const Scheme& scheme, const std::vector<OpId>& layers,
                                     const Trial& trial, PassContext& context);

}  // namespace tflpipe::quantizer
