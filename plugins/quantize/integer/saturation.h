#pragma once

// Which of a tensor's values matter. Quantising clamps a tensor to its range, and many readers cannot tell.

#include "calibration/statistics.h"

namespace tflpipe::quantizer {

/// Beyond this, x * sigmoid(x) is x or zero to eight bits.
inline constexpr float swish_knee = 8;

/// The x of a MUL that gives x * sigmoid(x); null for any other operator.
Tensor swish_input(Op op);

/// Whether clamping the operator's data comes to the same as clamping its results.
bool commutes_with_clamping(Op op);

/// The part of an input's `range` outside which `reader` gives the same result, to the precision of `dtype`.
Range distinguished_range(Op reader, Range range, const TensorStatistics& input, DType dtype);

/// Whether the tensor's readers treat a very low value as they treat minus infinity, as with masks and max pools.
bool absorbs_low_infinities(Tensor tensor);

}  // namespace tflpipe::quantizer
