#pragma once

// The caller's own measure of a model, `RunOptions::metric`, as a floor.

#include <string>

#include "tflpipe/pipeline.h"

namespace tflpipe {

inline bool has_metric_floor(const RunOptions& options) { return options.metric && options.metric->floor; }

/// True where there is no such floor.
bool meets_metric_floor(const RunOptions& options, const Model& model);

/// Such as `, accuracy 0.912 for a floor of 0.95`; empty where there is no such floor.
std::string metric_reached(const RunOptions& options, const Model& model);

/// Scores both files, and puts that in `report`. Throws CheckError if the result is under the floor.
void check_metric(const Metric& metric, const Bytes& original, const Bytes& result, Value& report);

}  // namespace tflpipe
