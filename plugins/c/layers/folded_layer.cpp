#include "layers/folded_layer.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tflpipe::c {
namespace {

/// The largest exponent that TP_NARROWED takes, and a factor with it that is exact in each form.
constexpr Multiplier an_eighth{1 << 30, -2};
/// Up to here, a sum's product with 15 bits of a fraction cannot overflow.
constexpr std::int64_t largest_wide_sum = std::int64_t{1} << 47;

}  // namespace

FoldedLayer::FoldedLayer(const WeightedLayer& layer)
    : weights(layer.weights.to_ints()),
      biases(layer.bias ? layer.bias.to_ints() : std::vector<std::int64_t>(layer.weights.shape()[0])) {
  const std::int64_t depth = layer.weights.shape()[1];
  const Requantization& output = layer.numbers.output;
  const bool is_wide = layer.numbers.sum_type == DType::Int64;
  for (std::int64_t& weight : weights) weight -= layer.numbers.weight_zero_point;
  for (std::int64_t channel = 0; channel < std::ssize(biases); ++channel) {
    const std::span<std::int64_t> filter(weights.data() + (channel * depth), depth);
    std::int64_t& bias = biases[channel];
    Multiplier& multiplier = multipliers.emplace_back(output.multiplier(channel));
    // Trained networks have dead channels, with a tiny factor and a huge bias, which would slow their whole layer.
    const auto make_constant = [&](std::int64_t steps) {
      std::ranges::fill(filter, 0);
      bias = 8 * steps;
      multiplier = an_eighth;
    };
    if (multiplier.fraction == 0) make_constant(0);
    if (is_wide) {
      const std::int64_t reach = -range_of(DType::Int16).min *
                                 std::transform_reduce(filter.begin(), filter.end(), std::int64_t{0}, std::plus(),
                                                       [](std::int64_t weight) { return std::abs(weight); });
      const auto is_within = [&](std::int64_t limit) { return bias < limit - reach && bias > reach - limit; };
      if (is_within(range_of(DType::Int32).max)) {
        needs_wide_sums |= multiplier.exponent > an_eighth.exponent;
      } else if (is_within(largest_wide_sum) && multiplier.exponent < -16 &&
                 multiplier.apply_wide(bias - reach) == multiplier.apply_wide(bias + reach)) {
        make_constant(output.clamp(multiplier.apply_wide(bias) + output.zero_point) - output.zero_point);
      } else {
        needs_wide_sums = true;
      }
    }
    bias -= layer.numbers.data_zero_point * std::reduce(filter.begin(), filter.end());
  }
}

}  // namespace tflpipe::c
