#pragma once

// What the pass tells its user.

#include "methods.h"

namespace tflpipe::quantizer {

void report_methods(PassContext& context, const PreparedModel& prepared);

/// Lists the operators that are left in float, with the reasons. With `strict`, throws CheckError for any that the
/// user has not asked for.
void report_float_ops(PassContext& context, const PreparedModel& prepared, const Settings& settings,
                      const OpSet& excluded, const Plan& plan);

void report_score(PassContext& context, const metrics::Score& score, const Calibration& calibration);

/// Worst first. The names are those that the context's model has before it is quantised.
void report_layers(PassContext& context, const Model& source, const Plan& plan, const std::map<OpId, double>& errors,
                   const std::map<OpId, double>& sensitivities);

}  // namespace tflpipe::quantizer
