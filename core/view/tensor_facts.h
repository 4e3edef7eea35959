#pragma once

#include "tflpipe/graph.h"
#include "tflpipe/value.h"

namespace tflpipe::view {

/// What the explorer's panel says of a tensor: its type and scales and, of a constant, the range of its values.
Value tensor_facts(Tensor tensor);

}  // namespace tflpipe::view
