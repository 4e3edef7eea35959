#pragma once

#include "targets/target.h"

namespace tflpipe::targets {

/// Makes int32 the int64 result of each ARG_MAX and ARG_MIN that the target takes only so, if all that reads it can
/// follow. An output of the graph changes its type with it. Returns how many operators changed.
int narrow_indices(Graph graph, const Target& target);

}  // namespace tflpipe::targets
