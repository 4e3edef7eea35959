#pragma once

#include <string>

#include "tflpipe/graph.h"

namespace tflpipe::quantizer {

/// The name of an operator's result or, if a rewrite made that up, of the nearest tensor that the user's model has.
std::string name_for_user(Op op);

}  // namespace tflpipe::quantizer
