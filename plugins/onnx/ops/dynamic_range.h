#pragma once

// Where float data meets integer weights, LiteRT first rounds the data to 8 bits, on a grid that it fits to each row
// or image as it runs. That changes a network's outputs by a percent or so.

#include "converter.h"

namespace tflpipe::onnx {

/// `x` is the real value of the operator's data, and `axes` are those that one grid spans. Returns it as the
/// operator's kernel sees it, which is `x` itself for most operators. `weights` is the index of that input.
Wire as_kernel_sees(Converter& c, Op op, Wire x, const Ints& axes, int weights = 1);

}  // namespace tflpipe::onnx
