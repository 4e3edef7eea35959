#pragma once

#include "converter.h"

namespace tflpipe::onnx {

/// The main graph, with its inputs and outputs in their order and under their names. It changes the shapes
/// of the model's tensors, so give it a copy.
Body convert_main_graph(Graph graph, Conversion& conversion);

}  // namespace tflpipe::onnx
