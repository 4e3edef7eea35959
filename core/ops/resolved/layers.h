#pragma once

// Convolutions, dense layers and pools.
//
// A pool needs only `resolve_sliding` and the clamp of its activation. It works on stored values, whatever the scales,
// and padding counts for nothing, not even in the divisor. An integer average rounds halves away from zero.

#include "kernels/factors.h"
#include "kernels/output_stage.h"
#include "kernels/sliding.h"
#include "ops/resolved/activation.h"
#include "tflpipe/facts.h"

namespace tflpipe {

/// Each sum is that of `(x - data_zero_point) * (w - weight_zero_point)`, and wraps around.
struct ResolvedLayer {
  WeightLayout layout;
  /// Float32 (dynamic range too), Int32, or Int64 for most int16 data. It also decides how a sum is rounded.
  DType sum_type = DType::Float32;

  // For float sums.
  InputRounding rounding = InputRounding::None;
  Clamp<float> real_clamp{};

  // For integer sums.
  std::int32_t data_zero_point = 0;
  std::int32_t weight_zero_point = 0;
  Requantization output;
};

/// For an operator with a `weight_layout`, and for BATCH_MATMUL, whose second input counts as its weights.
ResolvedLayer resolve_layer(Op op);

/// How any layer, recurrent ones included, rounds the float data that meets these weights.
InputRounding input_rounding(Op op, Tensor weights);

/// For a convolution or a pool, at the graph's present shapes. A transposed convolution slides over its output, and
/// has one place for each cell of its input.
Sliding resolve_sliding(Op op);

}  // namespace tflpipe
