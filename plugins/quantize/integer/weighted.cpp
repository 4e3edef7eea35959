#include "integer/weighted.h"

#include <algorithm>
#include <cmath>

#include "integer/sums.h"
#include "targets/source.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

/// Leaves the accumulator, of 32 or 48 bits, room for the sum of products.
double largest_bias(Encoding input) { return std::ldexp(1.0, input.dtype == DType::Int16 ? 40 : 30); }

/// For each tap of a window, the share of its positions that lie inside the input rather than in the padding.
std::vector<double> tap_coverage(const Window& window, std::int64_t input) {
  const std::int64_t outputs = std::max<std::int64_t>(window.output_size(input).size, 1);
  std::vector<double> shares(window.size);
  for (std::int64_t tap = 0; tap < window.size; ++tap) {
    for (std::int64_t output = 0; output < outputs; ++output) {
      const std::int64_t place = (output * window.stride) + (tap * window.dilation) - window.pad_before(input);
      if (place >= 0 && place < input) shares[tap] += 1 / static_cast<double>(outputs);
    }
  }
  return shares;
}

std::vector<double> tap_coverage(Op op) {
  const auto window = window_of(op);
  if (!window) return {1};
  const Shape& input = op.input(0).shape();
  std::vector<double> shares;
  for (const double row : tap_coverage(window->height, input[1])) {
    for (const double column : tap_coverage(window->width, input[2])) shares.push_back(row * column);
  }
  return shares;
}

/// E[y] = W E[x] + b, so the error in W times the mean input is taken off b.
void correct_bias(Op op, const Array& exact, const Array& rounded, const ChannelSums& input, std::vector<float>& bias) {
  const std::int64_t columns = exact.shape()[-1];
  const auto channels = static_cast<std::int64_t>(input.size());
  const bool is_depthwise = op.is(OpCode::DepthwiseConv2D);
  if (op.is(OpCode::TransposeConv) || channels == 0 || (is_depthwise ? columns % channels != 0 : columns != channels))
    return;
  if (!op.is(OpCode::FullyConnected) && op.input(0).shape().rank() != 4) return;

  std::vector<double> means(columns);
  for (std::int64_t column = 0; column < columns; ++column) means[column] = input.mean(column / (columns / channels));
  const std::vector<double> coverage = tap_coverage(op);
  const std::span<const float> before = exact.view<float>();
  const std::span<const float> after = rounded.view<float>();
  std::vector<double> shifts(bias.size());
  for (std::size_t run = 0; run * columns < before.size(); ++run) {
    const double share = coverage[run % coverage.size()];
    const std::size_t row = run / coverage.size();
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::size_t at = (run * columns) + column;
      shifts[is_depthwise ? column : row] += (after[at] - before[at]) * means[column] * share;
    }
  }
  for (std::size_t channel = 0; channel < bias.size(); ++channel) bias[channel] -= static_cast<float>(shifts[channel]);
}

}  // namespace

Tensor WeightCache::quantized(Tensor weights, DType dtype, const Quantization& quantization) {
  Tensor& made = made_[{weights, dtype, quantization.axis, quantization.scales}];
  if (!made) made = add_quantized_weights(weights, dtype, quantization, *learned_);
  return made;
}

void make_room_for_bias(Quantization& weights, std::span<const float> bias, Encoding input) {
  for (std::size_t channel = 0; channel < bias.size(); ++channel) {
    float& scale = weights.scales.at(weights.is_per_axis() ? channel : 0);
    scale = std::max(scale, static_cast<float>(std::abs(bias[channel]) / (input.scale * largest_bias(input))));
  }
}

Tensor add_integer_bias(Tensor source, std::span<const float> bias, Encoding input, const Quantization& weights) {
  const DType dtype = input.dtype == DType::Int16 ? DType::Int64 : DType::Int32;
  Quantization quantization{weights.scales, std::vector<std::int64_t>(weights.scales.size()), 0};
  for (float& scale : quantization.scales) scale *= input.scale;
  std::vector<std::int64_t> values(bias.size());
  for (std::int64_t channel = 0; channel < std::ssize(bias); ++channel) {
    values[channel] = std::llround(bias[channel] / (static_cast<double>(input.scale) * weights.scale(channel)));
  }
  return source.graph().add_constant(Array::from_ints(dtype, {std::ssize(bias)}, values), quantization,
                                     derived_name(source, to_string(dtype)));
}

void add_missing_bias(Op op) {
  const WeightLayout layout = weight_layout(op.code()).value();
  if (op.input(layout.bias)) return;
  const Tensor data = op.input(layout.data);
  const Tensor weights = op.input(layout.weights);
  const DType dtype = data.dtype() == DType::Int16 ? DType::Int64 : DType::Int32;
  op.set_input(layout.bias, lowering::zero_bias(Builder(op), data, weights, weights.shape()[layout.output_channel_axis],
                                                dtype, derived_name(weights, to_string(dtype))));
}

void quantize_weights_and_bias(Op op, Encoding input, Encoding result, DType dtype, bool per_axis,
                               const ChannelSums* input_channels, WeightCache& cache) {
  const WeightLayout layout = *weight_layout(op.code());
  const Tensor weights = op.input(layout.weights);
  const Tensor bias = op.input(layout.bias);
  std::vector<float> biases = bias ? bias.value().to_floats() : std::vector<float>();

  Quantization quantization = symmetric_quantization(
      weights.value(), dtype, per_axis ? std::optional(layout.output_channel_axis) : std::nullopt);
  make_room_for_bias(quantization, biases, input);
  if (input.dtype == DType::Int8)
    make_room_for_sums(quantization, weights.value(), layout.output_channel_axis, biases, input);
  // LiteRT takes a multiplier under 2^-32 for zero, and a channel with dead weights would then lose its bias.
  for (float& scale : quantization.scales) scale = std::max(scale, std::ldexp(result.scale / input.scale, -30));
  const Tensor rounded = cache.quantized(weights, dtype, quantization);
  if (bias && input_channels != nullptr)
    correct_bias(op, weights.value(), rounded.real_value(), *input_channels, biases);

  op.set_input(layout.weights, rounded);
  if (bias) op.set_input(layout.bias, add_integer_bias(bias, biases, input, quantization));
  if (op.is(OpCode::FullyConnected)) op.set(attr::asymmetric_quantize_inputs, false);
}

}  // namespace tflpipe::quantizer
