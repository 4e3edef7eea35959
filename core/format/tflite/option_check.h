#pragma once

#include "tflpipe/graph.h"

namespace tflpipe::tflite {

/// Throws Error if the file format cannot hold one of the operator's options.
void check_options(Op op);

}  // namespace tflpipe::tflite
