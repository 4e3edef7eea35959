#pragma once

#include "tflpipe/graph.h"

namespace tflpipe::targets {

/// Gives each tensor the shape that follows from the graph's inputs, and makes constants of shape arithmetic. With
/// `fix_inputs`, their dynamic dimensions first take their present sizes. Does nothing if the graph cannot run at
/// those, or one past the batch is only a placeholder of 1. Returns how many tensors changed.
int settle_shapes(Graph graph, bool fix_inputs);

}  // namespace tflpipe::targets
