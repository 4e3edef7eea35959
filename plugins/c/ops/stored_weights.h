#pragma once

// Weights for the kernels of layers/, from operators that hand them a part of their work.

#include "layers/weighted.h"

namespace tflpipe::c {

/// The values of a constant, which may lie behind a DEQUANTIZE; floats come as float32. Else it throws Unsupported.
Array known_values(Tensor tensor);

/// Gives the layer the rows of all `weights` in turn, along their first axis, and the `biases`, if it has any. Float
/// weights stay in 8 bits where all are stored so.
void stack_weights(WeightedLayer& layer, const std::vector<Tensor>& weights, const std::vector<Tensor>& biases);

}  // namespace tflpipe::c
