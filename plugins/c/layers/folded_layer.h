#pragma once

#include "layers/weighted.h"

namespace tflpipe::c {

/// An integer layer with both zero points taken out of its sums, and with the same results.
struct FoldedLayer {
  explicit FoldedLayer(const WeightedLayer& layer);

  std::vector<std::int64_t> weights;
  std::vector<std::int64_t> biases;
  /// One for each channel.
  std::vector<Multiplier> multipliers;
  /// Whether the runtimes sum it in 64 bits, and TP_NARROWED of kernels/layer.h could not do the same.
  bool needs_wide_sums = false;
};

}  // namespace tflpipe::c
