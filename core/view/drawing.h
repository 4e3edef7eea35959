#pragma once

#include <string>

#include "tflpipe/model.h"

namespace tflpipe::view {

/// The model in Graphviz's language. Without `show_constants`, the operators that only unpack one are left out too.
std::string to_dot(const Model& model, bool show_constants = false);

}  // namespace tflpipe::view
