#pragma once

// The quantised forms of elementwise operators, bit for bit as in TFLite Micro, or in LiteRT where only that has one.
// The two differ in which ratios of scales they round to float, so those casts matter.

#include "ops/tensor/operands.h"

namespace tflpipe::tensor_ops {

/// ADD, SUB, MUL, DIV, SQUARED_DIFFERENCE, PRELU, MAXIMUM and MINIMUM. Throws NoKernelError for others.
Kernel prepare_quantized_arithmetic(Op op);

/// A function of one value.
Kernel prepare_quantized_function(Op op);

}  // namespace tflpipe::tensor_ops
