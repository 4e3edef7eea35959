#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::quantizer {

/// Makes the operators of an old uint8 model work in int8, and gives its uint8 inputs and outputs the type `io`.
/// Activations only shift by 128. Weights must lose their zero point, which is exact for each channel that spans at
/// most 127 steps either side of it; the others get a wider scale.
void convert_uint8_to_int8(PassContext& context, DType io);

}  // namespace tflpipe::quantizer
