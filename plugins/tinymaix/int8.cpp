#include "int8.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "ops/resolved/activation.h"
#include "targets/source.h"

namespace tflpipe::tinymaix {
namespace {

constexpr int lowest = -128;
constexpr int highest = 127;

/// What to multiply a channel's weights by. Tiny whole weights grow, so that the bias can hold a fraction of a step;
/// those of a channel that is nearly all bias shrink, so that the bias fits 32 bits.
double weight_gain(std::span<const float> weights, double bias) {
  constexpr double largest_bias = 1 << 30;
  float largest = 1;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  return std::min(std::max(std::floor(highest / largest), 1.0F) * 1.0, largest_bias / std::max(std::abs(bias), 1.0));
}

/// TM_FASTSCALE rounds down twice: to 256ths, which are a sixth of a step, and then to steps.
constexpr double fast_error = -0.5 - (0.5 / 6);

/// TM_FASTSCALE divides 256 times a sum by the whole number `gain / unit`. A small one is coarse, and a large one
/// goes with sums that overflow.
double gain_for_divisor(const TmdlLayer& layer, double gain, double unit) {
  constexpr double least = 128;
  constexpr double most = 1 << 17;
  if (gain / unit < least) lowering::refuse(runtime_name, layer.origin, "TM_FASTSCALE is too coarse for its scales");
  return std::min(gain, most * unit);
}

}  // namespace

double truncation_error(int zero_point) {
  // Half a step down above zero and half a step up below it, over a normal distribution of this width.
  constexpr double spread = 32;
  return -0.5 * std::erf(zero_point / (spread * std::sqrt(2.0)));
}

void saturate(TmdlLayer& convolution, const Format& format) {
  Operand& output = convolution.output;
  const TensorType type{DType::Int8, {}, Quantization::per_tensor(output.scale, output.zero_point)};
  const auto [low, high] = quantized_clamp(convolution.activation, type);
  const double shift = output.zero_point - low - (format.fast_scale ? fast_error : truncation_error(output.zero_point));
  // The extra quarter keeps float rounding from cutting the highest result down by a step.
  const double step = 6 / (high - low + (high >= 0 || format.fast_scale ? 0.25 : -0.25));

  const std::size_t depth = convolution.weights.size() / convolution.bias.size();
  for (std::size_t channel = 0; channel < convolution.bias.size(); ++channel) {
    const double steps_per_unit = 1.0 * convolution.scales[channel] * convolution.input.scale / output.scale;
    const std::span<float> weights = std::span(convolution.weights).subspan(channel * depth, depth);
    const double inherited_error = convolution.input.error * std::accumulate(weights.begin(), weights.end(), 0.0);
    const double bias = convolution.bias[channel] - inherited_error + (shift / steps_per_unit);
    double gain = weight_gain(weights, bias);
    if (format.fast_scale) gain = gain_for_divisor(convolution, gain, steps_per_unit * step);
    for (float& weight : weights) weight = static_cast<float>(std::round(weight * gain));
    convolution.bias[channel] = std::round(bias * gain);
    convolution.scales[channel] = static_cast<float>(steps_per_unit / gain * step / convolution.input.scale);
  }
  convolution.activation = Activation::Relu6;
  output.scale = static_cast<float>(step);
  output.zero_point = low;
}

Operand wide_sum(const Operand& first, const Operand& second, Activation activation) {
  const auto least = [](const Operand& operand) {
    return operand.scale * ((operand.scale > 0 ? lowest : highest) - operand.zero_point);
  };
  const float low = least(first) + least(second);
  float scale = std::abs(first.scale) + std::abs(second.scale);
  const float high = low + ((highest - lowest) * scale);
  auto zero_point = static_cast<int>(std::lround(lowest - (low / scale)));
  double error = truncation_error(zero_point);

  // With 0 stored as a positive number, all that a RELU lets through is cut off the same way, which can be undone.
  if (activation == Activation::Relu || activation == Activation::Relu6) {
    zero_point = std::max(zero_point, 1);
    scale = std::max(scale, high / (highest - zero_point + 0.5F));
    error = -0.5;
  }
  return {.dims = first.dims, .scale = scale, .zero_point = zero_point, .error = error};
}

}  // namespace tflpipe::tinymaix
