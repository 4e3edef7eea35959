#pragma once

#include "tflpipe/rewrite.h"

namespace tflpipe::quantizer {

/// quantize(op(dequantize(x), ...)) -> op(x, ...), where the operator has an integer kernel for those encodings.
Rewrite fuse_quantized_operator();

}  // namespace tflpipe::quantizer
