#pragma once

#include "network.h"
#include "targets/target.h"

namespace tflpipe::tinymaix {

/// Where the layers begin and end. A QUANTIZE at the model's input and a DEQUANTIZE or QUANTIZE at its output lie
/// outside, as tm_preprocess and the runtime's float output do their work.
struct Interface {
  Tensor input;
  Tensor output;

  /// Throws ModelError unless the graph has one input and one output, and computes something in float32 or int8.
  static Interface of(Graph graph);
};

/// Layers that compute the graph on the stock runtime, with no offsets yet. Throws ModelError with the operator and
/// the limit.
Network translate(Graph graph, const targets::Target& target, const Format& format);

}  // namespace tflpipe::tinymaix
