#pragma once

// Quantised operators along the last axis.

#include <variant>

#include "kernels/softmax.h"
#include "tflpipe/graph.h"

namespace tflpipe {

/// For a quantised SOFTMAX or LOG_SOFTMAX, by the width of its input.
std::variant<Softmax8, Softmax16> resolve_softmax(Op op);

/// With `x` the input's steps and `m = inverse_square_root(sum of x^2)`, a result is `m`, with 7 added to its
/// exponent, applied to `x` in int8, and `128 + m.apply(128 * x)` in uint8. It saturates.
struct ResolvedL2Normalization {
  std::int32_t input_zero_point = 0;
};
ResolvedL2Normalization resolve_l2_normalization(Op op);

}  // namespace tflpipe
