#include "encoding.h"

#include <fmt/core.h>

#include <cmath>

#include "channels.h"

namespace tflpipe::quantizer {
namespace {

// Narrower ranges are widened, so that products of scales stay far from float's smallest number.
constexpr float least_width = 1e-6F;
constexpr float least_weight_scale = 1e-12F;

/// With 15 levels, clipping a few weights pays. Of the scales from `widest` down to half of it, the one with the least
/// squared error.
float least_error_scale(std::span<const float> values, float widest, IntegerRange levels) {
  float best = widest;
  double least = HUGE_VAL;
  for (int percent = 100; percent >= 50; percent -= 5) {
    const float scale = widest * (static_cast<float>(percent) / 100);
    double squares = 0;
    for (const float value : values) {
      const float error = value - (scale * std::clamp<float>(std::rint(value / scale), levels.min, levels.max));
      squares += error * error;
    }
    if (squares >= least) continue;
    least = squares;
    best = scale;
  }
  return best;
}

void shrink_to_least_error(const Array& weights, int axis, IntegerRange levels, std::vector<float>& scales) {
  for (std::int64_t channel = 0; channel < std::ssize(scales); ++channel)
    scales[channel] = least_error_scale(weights.gathered(axis, {&channel, 1}).view<float>(), scales[channel], levels);
}

}  // namespace

bool all_ordinary(const Array& values) {
  // Counting is vectorised, which a search that can stop early is not.
  const std::span<const float> reals = values.view<float>();
  return std::ranges::count_if(reals, [](float value) { return is_ordinary(value); }) == std::ssize(reals);
}

Range Range::of(std::span<const float> values) {
  Range range;
  for (const float value : values) {
    if (is_ordinary(value)) range = range.joined({value, value});
  }
  return range;
}

Encoding Encoding::covering(Range range, DType dtype) {
  const IntegerRange levels = range_of(dtype);
  if (dtype == DType::Int16) return {dtype, std::max(range.peak(), least_width) / static_cast<float>(levels.max), 0};
  const float scale = std::max(range.width(), least_width) / static_cast<float>(levels.max - levels.min);
  return {dtype, scale, std::min(levels.min + std::lround(-range.low / scale), levels.max)};
}

Range Encoding::range() const {
  const IntegerRange levels = range_of(dtype);
  return {scale * static_cast<float>(levels.min - zero_point), scale * static_cast<float>(levels.max - zero_point)};
}

Encoding Encoding::shifted_to(DType other) const {
  return {other, scale, zero_point + range_of(other).min - range_of(dtype).min};
}

std::string derived_name(Tensor source, std::string_view form) {
  return source.name().empty() ? std::string() : fmt::format("{}_{}", source.name(), form);
}

Tensor add_quantized_constant(Tensor source, const Array& values, DType dtype, const Quantization& quantization) {
  return source.graph().add_constant(quantize(values, dtype, quantization), quantization,
                                     derived_name(source, to_string(dtype)));
}

Array values_to_round(Tensor weights, DType dtype, const LearnedWeights& learned) {
  const auto found = learned.find({weights, dtype});
  return found != learned.end() ? found->second : weights.value();
}

Tensor add_quantized_weights(Tensor weights, DType dtype, const Quantization& quantization,
                             const LearnedWeights& learned) {
  return add_quantized_constant(weights, values_to_round(weights, dtype, learned), dtype, quantization);
}

Quantization symmetric_quantization(const Array& weights, DType dtype, std::optional<int> axis) {
  const Array rows = axis ? weights : weights.reshaped({1, static_cast<std::int64_t>(weights.size())});
  const IntegerRange levels = range_of(dtype);
  std::vector<float> scales = channel_peaks(rows, axis.value_or(0));
  for (float& scale : scales) scale = std::max(scale / static_cast<float>(levels.max), least_weight_scale);
  if (dtype == DType::Int4) shrink_to_least_error(rows, axis.value_or(0), levels, scales);
  return {scales, std::vector<std::int64_t>(scales.size()), axis.value_or(0)};
}

}  // namespace tflpipe::quantizer
