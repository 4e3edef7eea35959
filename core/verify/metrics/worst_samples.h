#pragma once

#include "tflpipe/graph.h"
#include "tflpipe/value.h"
#include "verify/metrics/score.h"

namespace tflpipe::metrics {

/// Adds a sample to a list that is worst first, and keeps the first `count`.
void keep_worst(std::vector<WorstSample>& worst, WorstSample sample, std::size_t count);

/// An entry of the report's `worst_samples`. `graph` is the original's main one, and `task` may be null.
Value worst_sample_entry(const WorstSample& sample, Graph graph, const Task* task, bool is_bgr);

}  // namespace tflpipe::metrics
