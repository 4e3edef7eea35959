#pragma once

// The shapes on which the 8-bit kernels of CMSIS-NN 4ab83cc halt or give wrong values. Each operator has a result.

#include "tflpipe/graph.h"

namespace tflpipe::targets {

/// Of FULLY_CONNECTED.
bool has_stacked_rows(Op op);
/// Of TRANSPOSE_CONV.
bool has_uneven_scatter(Op op);
/// Of CONV_2D and DEPTHWISE_CONV_2D.
bool has_uneven_row(Op op);

}  // namespace tflpipe::targets
