#pragma once

#include <vector>

#include "network.h"

namespace tflpipe::tinymaix {

/// y = activation(gain * x + offset) in real values, with one pair for all channels or one for each.
struct Affine {
  std::vector<float> gains{1};
  std::vector<float> offsets{0};
  Activation activation = Activation::None;
};

/// Appends layers that the stock runtime computes correctly. Each method takes the encoding that its result is to
/// have, and returns that with the value filled in.
class LayerList {
 public:
  explicit LayerList(const Format& format) : network_{.format = format} {}

  /// A convolution or dense layer whose input and output are set.
  Operand weighted(TmdlLayer layer);
  Operand affine(Op origin, const Operand& input, const Affine& map, const Operand& result);
  /// In an int8 network a negative scale subtracts.
  Operand add(Op origin, const Operand& first, const Operand& second, Activation activation, const Operand& result);
  /// Over rows and columns.
  Operand mean(Op origin, const Operand& input, const Operand& result);
  Operand softmax(Op origin, Operand input, float beta, const Operand& result);
  /// The larger of each cell and the next along one axis, at every `stride`th cell. It keeps the input's encoding.
  Operand pairwise_maximum(Op origin, const Operand& input, bool vertical, std::int64_t stride);

  /// The runtime takes the model's interface from the first and last layers, so this makes them show it.
  Network finish(const Operand& input, const Operand& output) &&;

 private:
  Operand append(TmdlLayer layer);

  Network network_;
};

}  // namespace tflpipe::tinymaix
