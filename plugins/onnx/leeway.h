#pragma once

#include "tflpipe/product_check.h"

namespace tflpipe::onnx {

/// How far ONNX's arithmetic, which is in floats, may take the result of one operator from that of LiteRT's kernel.
Leeway leeway_of(Tensor result, bool rounds_hybrid_inputs);

}  // namespace tflpipe::onnx
