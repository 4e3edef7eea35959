#pragma once

// Some runtimes read only the first scale of an integer FULLY_CONNECTED, and its version does not tell them otherwise.
// All of them read a scale for each channel of CONV_2D, so a layer whose rows need their own scales becomes one.

#include "plan.h"
#include "tflpipe/pass.h"

namespace tflpipe::quantizer {

/// Whether the FULLY_CONNECTED can become a convolution.
bool can_convolve(Op dense);

/// For a float FULLY_CONNECTED: whether one scale would cost its rows much, and it can become a convolution.
bool needs_row_scales(Op dense);

/// Turns each planned integer FULLY_CONNECTED that has a scale for each row into a 1x1 CONV_2D.
void convolve_scaled_rows(PassContext& context, const Plan& plan);

}  // namespace tflpipe::quantizer
