#include "integer/sums.h"

#include <fmt/core.h>

#include <array>

#include "ops/definition.h"

namespace tflpipe::quantizer {
namespace {

constexpr double largest_sum = 0x1p31 - 1;
constexpr double int8_steps = 255;
constexpr double largest_weight = 127;

/// How many values go into each result.
double terms_of(Op op) {
  const Shape& input = op.input(0).shape();
  if (has_trait(op, Trait::Reduces))
    return static_cast<double>(input.element_count()) / static_cast<double>(op.output().shape().element_count());
  if (const auto window = window_of(op)) return static_cast<double>(window->height.size * window->width.size);
  return input.rank() > 0 ? static_cast<double>(input[op.get(attr::adj_x) ? -2 : -1]) : 1;
}

}  // namespace

void make_room_for_sums(Quantization& scales, const Array& weights, int channel_axis, std::span<const float> bias,
                        Encoding input) {
  const std::int64_t channels = weights.shape()[channel_axis];
  const double depth = static_cast<double>(weights.size()) / static_cast<double>(std::max<std::int64_t>(channels, 1));
  // A bias has the other half of the accumulator.
  if (depth * largest_weight * int8_steps < largest_sum / 2) return;
  const auto above = static_cast<double>(range_of(input.dtype).max - input.zero_point);
  const double below = int8_steps - above;
  // Rounding adds at most half a step to a weight, and at most doubles it.
  const double room = std::max(largest_sum - (depth * int8_steps / 2), largest_sum / 2);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    double positive = 0;
    double negative = 0;
    const Array row = weights.gathered(channel_axis, {&channel, 1});
    for (const float weight : row.view<float>()) (weight > 0 ? positive : negative) += std::abs(weight);
    const double products = std::max((positive * above) + (negative * below), (positive * below) + (negative * above));
    const double offset = bias.empty() ? 0 : std::abs(bias[channel]) / input.scale;
    float& scale = scales.scales.at(scales.is_per_axis() ? channel : 0);
    scale = std::max(scale, static_cast<float>((products + offset) / room));
  }
}

bool hybrid_sums_fit(const Array& weights, int channel_axis) {
  // On x86, LiteRT adds up a row of weights two at a time in eight lanes of 16 bits.
  constexpr std::size_t lane_count = 8;
  constexpr int largest_lane = 32767;
  const std::int64_t channels = weights.shape()[channel_axis];
  if (static_cast<double>(weights.size()) * largest_weight <= static_cast<double>(channels * lane_count * largest_lane))
    return true;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    std::array<std::int64_t, lane_count> lanes{};
    std::int64_t magnitude = 0;
    const Array row = weights.gathered(channel_axis, {&channel, 1});
    for (std::size_t index = 0; const std::int8_t weight : row.view<std::int8_t>()) {
      lanes[index++ / 2 % lane_count] += weight;
      magnitude += std::abs(weight);
    }
    const auto overflows = [](std::int64_t lane) { return std::abs(lane) > largest_lane; };
    if (static_cast<double>(magnitude) * int8_steps > largest_sum || std::ranges::any_of(lanes, overflows))
      return false;
  }
  return true;
}

std::optional<std::string> overflow_obstacle(Op op, DType dtype) {
  const LongestSum longest = definition_of(op.code()).longest_sum;
  const double most = dtype == DType::Int16 ? longest.terms_int16 : longest.terms;
  if (std::isinf(most) || !(terms_of(op) > most)) return std::nullopt;
  return fmt::format("a sum of {:.0f} values could overflow its {} kernel", terms_of(op), to_string(dtype));
}

}  // namespace tflpipe::quantizer
