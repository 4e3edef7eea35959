#pragma once

// Each function converts the operators of one file, and returns false for any other.

#include "converter.h"

namespace tflpipe::onnx {

bool convert_elementwise(Converter& c, Op op);
/// Convolutions, pools and matrix products.
bool convert_layer(Converter& c, Op op);
/// Resizing, and moves between space, depth and batch.
bool convert_resampling(Converter& c, Op op);
/// Reshapes, transposes, joins, splits and padding.
bool convert_reshaping(Converter& c, Op op);
/// Slices, gathers and scatters.
bool convert_indexing(Converter& c, Op op);
/// Whatever works along an axis: sums, maxima, softmax.
bool convert_reduction(Converter& c, Op op);
/// LSTMs, RNNs and SVDF.
bool convert_recurrence(Converter& c, Op op);
/// Non-maximum suppression.
bool convert_detection(Converter& c, Op op);
/// The Fourier transform, and what may be done with its complex result.
bool convert_spectrum(Converter& c, Op op);
bool convert_control_flow(Converter& c, Op op);
/// Resource variables, and CALL_ONCE.
bool convert_variable(Converter& c, Op op);

}  // namespace tflpipe::onnx
