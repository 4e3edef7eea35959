#pragma once

#include <string>

#include "tflpipe/value.h"

namespace tflpipe::view {

/// A successful run's report as a short table of before and after, with what the passes noted.
std::string summary_table(const Value& report);
/// The same in one line, for a batch.
std::string summary_line(const Value& report);
/// Which rewrites fired, and why others declined.
std::string explanation(const Value& report);

}  // namespace tflpipe::view
