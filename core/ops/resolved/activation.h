#pragma once

// This folder resolves operators' options and scales to plain numbers. The evaluator's kernels and the back ends that
// print code both take them from here, so they cannot disagree. Each function throws ModelError for an operator that no
// runtime has, and NoKernelError for one that the evaluator lacks. A "step" is a stored integer less its zero point.

#include "kernels/fixed_point.h"
#include "tflpipe/attributes.h"
#include "tflpipe/type.h"

namespace tflpipe {

/// Unbounded for TANH and SIGN_BIT too, which the runtimes ignore where they only clamp.
Clamp<float> float_clamp(Activation activation);
/// In the stored values of `output`, a type of at most 32 bits, and within its range.
Clamp<std::int32_t> quantized_clamp(Activation activation, const TensorType& output);

}  // namespace tflpipe
