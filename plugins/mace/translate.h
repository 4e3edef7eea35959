#pragma once

#include "net.h"
#include "tflpipe/graph.h"

namespace tflpipe::mace {

/// Operators that compute a float32 graph, with no offsets yet. Throws ModelError with the operator and the limit.
Net translate(Graph graph);

}  // namespace tflpipe::mace
