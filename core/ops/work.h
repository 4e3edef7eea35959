#pragma once

#include <span>

#include "tflpipe/graph.h"

namespace tflpipe {

/// What running an operator on tensors of these shapes costs, in multiply-accumulates or what takes about as long.
double work_of(Op op, std::span<const Shape> inputs, std::span<const Shape> outputs);

}  // namespace tflpipe
