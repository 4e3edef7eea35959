#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::c {

/// Gives the weights of each dynamic-range layer a DEQUANTIZE, behind which the C kernels keep them in 8 bits.
Pass weight_only_pass();

}  // namespace tflpipe::c
