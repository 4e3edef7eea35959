#pragma once

#include "cli/batch.h"
#include "tflpipe/pipeline.h"

namespace tflpipe::cli {

/// Writes a run's products, its report and, last, its model, and lists them in the report. If one cannot be written,
/// none is, and `result` becomes that of a failed run.
void publish(const Job& job, RunResult& result, bool html);

}  // namespace tflpipe::cli
