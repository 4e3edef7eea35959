#include "accuracy/patches.h"

#include <algorithm>
#include "targets/operands.h"

namespace tflpipe::quantizer {
namespace {

/// The `index`th of `count` places spread over `total`. The offsets vary, so that they do not line up with a picture's
/// columns.
std::int64_t spread(std::int64_t index, std::int64_t count, std::int64_t total) {
  constexpr std::int64_t prime = 7919;
  const std::int64_t first = index * total / count;
  return first + (index * prime % (((index + 1) * total / count) - first));
}

}  // namespace

std::optional<WeightMatrix> WeightMatrix::of(Op op) {
  if (op.is(OpCode::FullyConnected)) return WeightMatrix{op.input(1).shape()[0], 1, op.input(1).shape()[1]};
  if (!targets::is_convolution(op) || op.input(0).shape().rank() != 4) return std::nullopt;
  const Shape& weights = op.input(1).shape();
  const std::int64_t channels = op.input(0).shape()[3];
  const bool is_depthwise = op.is(OpCode::DepthwiseConv2D);
  if (!is_depthwise && weights[3] != channels) return std::nullopt;
  return WeightMatrix{weights[is_depthwise ? 3 : 0], weights[1] * weights[2], channels, is_depthwise, window_of(op)};
}

std::int64_t WeightMatrix::element(std::int64_t row, std::int64_t column) const {
  const std::int64_t tap = column % taps;
  return is_depthwise ? (tap * rows) + row : (row * columns()) + (tap * input_channels) + (column / taps);
}

std::vector<float> WeightMatrix::patches(const Array& input, std::int64_t count) const {
  const Shape shape =
      window ? input.shape() : Shape{std::ssize(input.view<float>()) / input_channels, 1, 1, input_channels};
  const auto [down, across] = window.value_or(Window2D());
  const std::int64_t height = down.output_size(shape[1]).size;
  const std::int64_t width = across.output_size(shape[2]).size;
  const std::int64_t places = shape[0] * height * width;
  count = std::min(count, places);
  const std::span<const float> values = input.view<float>();
  std::vector<float> result(count * columns());
  for (std::int64_t index = 0; index < count; ++index) {
    const std::int64_t place = spread(index, count, places);
    const std::int64_t top = (place / width % height * down.stride) - down.pad_before(shape[1]);
    const std::int64_t left = (place % width * across.stride) - across.pad_before(shape[2]);
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t y = top + (tap / across.size * down.dilation);
      const std::int64_t x = left + (tap % across.size * across.dilation);
      if (y < 0 || y >= shape[1] || x < 0 || x >= shape[2]) continue;
      const std::int64_t first = ((((place / width / height * shape[1]) + y) * shape[2]) + x) * input_channels;
      for (std::int64_t channel = 0; channel < input_channels; ++channel)
        result[(index * columns()) + (channel * taps) + tap] = values[first + channel];
    }
  }
  return result;
}

}  // namespace tflpipe::quantizer
