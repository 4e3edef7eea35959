#pragma once

#include <string>

#include "tflpipe/model.h"

namespace tflpipe::view {

/// The model in Graphviz's language. Without `show_constants`, the operators that only unpack one are left out too.
std::string to_dot(const Model& model, bool show_constants = false);

/// Lays a drawing out with Graphviz's `dot`, in a child process. Throws Error if that is missing, fails, or takes more
/// than `most_seconds` of CPU time.
std::string dot_to_svg(const std::string& dot, int most_seconds);

}  // namespace tflpipe::view
