#pragma once

#include "cli/batch.h"
#include "tflpipe/pipeline.h"

namespace tflpipe::cli {

/// A run's report as an HTML page.
std::string page_of(const RunResult& result);

/// Puts a run's report, its products and, last, its model in the place of an earlier run's, and lists them in the
/// report. If one cannot be written, none is, and `result` becomes that of a failed run.
void publish(const Job& job, RunResult& result, bool html, const InputFiles& inputs);

}  // namespace tflpipe::cli
