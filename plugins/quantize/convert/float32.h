#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::quantizer {

/// Of all constants, as they are stored.
std::int64_t weight_bytes(const Model& model);

/// Turns half-precision, sparse and integer weights that float operators read into plain float32 constants,
/// except those of under `least_bits` an element.
void widen_weights(Model& model, int least_bits = 0);

/// The real values of a convolution's or dense operator's integer bias, at the scale that the kernels assume.
std::vector<float> real_bias(Op op);

/// Makes the whole model work in float32, its inputs and outputs included.
void convert_to_float32(PassContext& context);

}  // namespace tflpipe::quantizer
