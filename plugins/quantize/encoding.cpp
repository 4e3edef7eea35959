#include "encoding.h"

#include <fmt/core.h>

#include <cmath>

namespace tflpipe::quantizer {
namespace {

// Narrower ranges are widened, so that products of scales stay far from float's smallest number.
constexpr float least_width = 1e-6F;
constexpr float least_weight_scale = 1e-12F;

/// With 15 levels, clipping a few weights pays. Shrinks each scale to where its squared error is least.
void shrink_to_least_error(const Array& rows, int axis, IntegerRange levels, std::vector<float>& scales) {
  const std::span<const float> values = rows.view<float>();
  const std::vector<float> widest = scales;
  std::vector<double> least(scales.size(), HUGE_VAL);
  for (int percent = 100; percent >= 50; percent -= 5) {
    const float share = static_cast<float>(percent) / 100;
    std::vector<double> errors(scales.size());
    for_each_run(rows.shape(), axis, [&](std::int64_t channel, std::int64_t first, std::int64_t count) {
      const float scale = widest[channel] * share;
      for (const float value : values.subspan(first, count)) {
        const float error = value - (scale * std::clamp<float>(std::rint(value / scale), levels.min, levels.max));
        errors[channel] += error * error;
      }
    });
    for (std::size_t channel = 0; channel < scales.size(); ++channel) {
      if (errors[channel] >= least[channel]) continue;
      least[channel] = errors[channel];
      scales[channel] = widest[channel] * share;
    }
  }
}

}  // namespace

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

std::vector<float> channel_peaks(const Array& values, int axis) {
  const std::span<const float> reals = values.view<float>();
  std::vector<float> peaks(values.shape()[axis]);
  for_each_run(values.shape(), axis, [&](std::int64_t channel, std::int64_t first, std::int64_t count) {
    float peak = peaks[channel];
    for (const float value : reals.subspan(first, count)) peak = std::max(peak, std::abs(value));
    peaks[channel] = peak;
  });
  return peaks;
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
