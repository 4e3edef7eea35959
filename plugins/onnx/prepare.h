#pragma once

#include "tflpipe/graph.h"

namespace tflpipe::onnx {

/// Makes a graph say what LiteRT does with it, so that its operators can be converted by their real values.
///
/// Each result gets the shape that follows from the inputs, or is marked dynamic or unranked. Where a kernel takes
/// bytes as they are from a tensor of another scale, a BITCAST to the result's scale goes before it.
void prepare(Graph graph);

}  // namespace tflpipe::onnx
