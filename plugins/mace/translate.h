#pragma once

#include "net.h"
#include "targets/target.h"

namespace tflpipe::mace {

/// Operators that compute a float32 graph, with no offsets yet. Throws ModelError with the operator and the limit.
Net translate(Graph graph, const targets::Target& target);

}  // namespace tflpipe::mace
