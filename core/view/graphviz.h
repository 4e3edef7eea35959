#pragma once

#include <string>

namespace tflpipe::view {

/// What Graphviz's `dot` makes of a drawing, in an output format such as `svg`. Throws Error if it is missing, fails,
/// or takes more than `most_seconds` of CPU time.
std::string run_graphviz(const std::string& dot, const std::string& format, int most_seconds);

}  // namespace tflpipe::view
