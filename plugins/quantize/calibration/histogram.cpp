#include "calibration/histogram.h"

#include <bit>
#include <cmath>

namespace tflpipe::quantizer {
namespace {

constexpr int dropped_bits = 23 - 4;
constexpr int bins_a_sign = 48 * 16;
/// Magnitudes under 2^-24 count as zero, and those over 2^24 share the last bin.
constexpr int first_bin = (127 - 24) * 16;

double middle_of(int bin) {
  return std::bit_cast<float>(
      static_cast<std::uint32_t>(((bin + first_bin) << dropped_bits) | (1 << (dropped_bits - 1))));
}

/// The squared error of clipping one sign's magnitudes, none of which is over `peak`, at `limit`.
double clipping_error(std::span<const std::uint64_t> counts, double peak, double limit) {
  double error = 0;
  for (int bin = bins_a_sign - 1; bin > 0 && middle_of(bin) > limit; --bin) {
    const double excess = std::min(middle_of(bin), peak) - limit;
    error += static_cast<double>(counts[bin]) * excess * excess;
  }
  return error;
}

}  // namespace

void Histogram::add(std::span<const float> values) {
  counts_.resize(2 * bins_a_sign);
  for (const float value : values) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const int bin = std::clamp(static_cast<int>((bits & 0x7FFFFFFF) >> dropped_bits) - first_bin, 0, bins_a_sign - 1);
    ++counts_[bin + ((bits >> 31) * bins_a_sign)];
  }
}

void Histogram::merge(const Histogram& other) {
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  for (std::size_t bin = 0; bin < other.counts_.size(); ++bin) counts_[bin] += other.counts_[bin];
}

Range Histogram::least_error_range(Range range, int steps) const {
  if (counts_.empty() || range.peak() > middle_of(bins_a_sign - 2)) return range;
  const auto positive = std::span(counts_).first(bins_a_sign);
  const auto negative = std::span(counts_).last(bins_a_sign);
  // Zero is exact in every encoding, so only the other values are rounded.
  double rounded = 0;
  for (int bin = 1; bin < bins_a_sign; ++bin) rounded += static_cast<double>(positive[bin] + negative[bin]);

  const auto best_limit = [&](std::span<const std::uint64_t> counts, float peak, float other_side) {
    float best = peak;
    double least = HUGE_VAL;
    for (int percent = 100; percent >= 10 && peak > 0; percent -= 3) {
      const float limit = peak * static_cast<float>(percent) / 100;
      const double step = (static_cast<double>(limit) + other_side) / steps;
      const double error = (rounded * step * step / 12) + clipping_error(counts, peak, limit);
      if (error >= least) break;
      least = error;
      best = limit;
    }
    return best;
  };
  const float high = best_limit(positive, range.high, -range.low);
  return {-best_limit(negative, -range.low, high), high};
}

}  // namespace tflpipe::quantizer
