#pragma once

// A layer's weights as a matrix, and the rows of input that they are multiplied with.

#include <cstdint>
#include <optional>
#include <vector>

#include "tflpipe/facts.h"

namespace tflpipe::quantizer {

/// Columns run over the taps of the window first and the input channels second, so that neighbours are alike.
struct WeightMatrix {
  /// Nothing unless it is a dense layer, a plain convolution or a depthwise one.
  static std::optional<WeightMatrix> of(Op op);

  std::int64_t columns() const { return taps * input_channels; }
  /// Where an entry is stored in the weights.
  std::int64_t element(std::int64_t row, std::int64_t column) const;
  /// Up to `count` patches of `columns()` values, one after the other, from all over the input.
  std::vector<float> patches(const Array& input, std::int64_t count) const;

  std::int64_t rows = 0;
  std::int64_t taps = 1;
  std::int64_t input_channels = 0;
  /// Each row then has weights for the taps of one input channel alone.
  bool is_depthwise = false;
  std::optional<Window2D> window{};
};

}  // namespace tflpipe::quantizer
