#include "calibration/histogram.h"

#include <array>
#include <bit>
#include <cmath>

namespace tflpipe::quantizer {
namespace {

constexpr int dropped_bits = 23 - 4;
constexpr int bins_a_sign = 48 * 16;
/// Magnitudes under 2^-23 count as zero, and those over 2^24 share the last bin.
constexpr int first_bin = (127 - 24) * 16;
/// Zeros come in long runs, and are spread over several bins so that each count need not wait for the one before.
constexpr int zero_bins = 16;

double middle_of(int bin) {
  return std::bit_cast<float>(
      static_cast<std::uint32_t>(((bin + first_bin) << dropped_bits) | (1 << (dropped_bits - 1))));
}

/// The magnitudes of one sign. Calibration saw only a sample of them, and new inputs will pass its peak now and then,
/// so the largest few are replaced by the exponential tail that fits them.
class Magnitudes {
 public:
  Magnitudes(std::span<const std::uint64_t> counts, double peak) : counts_(counts), peak_(peak) {
    constexpr double most_in_tail = 32;
    // Most tails are like the normal one, which falls ever faster beyond the values that it is fitted to.
    // At 1, the tail overstated how far logits pass their extremes, which cost about 1 dB.
    constexpr double steepening = 0.7;
    for (const std::uint64_t count : counts.subspan(zero_bins)) total_ += static_cast<double>(count);
    double sum = 0;
    for (tail_bin_ = bins_a_sign; tail_bin_ > zero_bins && tail_count_ < std::min(most_in_tail, total_ / 4);) {
      const auto count = static_cast<double>(counts[--tail_bin_]);
      tail_count_ += count;
      sum += count * value_of(tail_bin_);
    }
    if (tail_count_ > 0) tail_decay_ = steepening * ((sum / tail_count_) - value_of(tail_bin_));
  }

  /// How many are not zero.
  double total() const { return total_; }

  /// The squared error that clipping at `limit` can be expected to cause among as many new values.
  double clipping_error(double limit) const {
    if (tail_count_ == 0) return 0;
    const double gap = value_of(tail_bin_) - limit;
    if (gap < 0) return tail_decay_ > 0 ? 2 * tail_count_ * tail_decay_ * tail_decay_ * std::exp(gap / tail_decay_) : 0;
    double error = tail_count_ * (std::pow(gap + tail_decay_, 2) + (tail_decay_ * tail_decay_));
    for (int bin = tail_bin_ - 1; bin >= zero_bins && value_of(bin) > limit; --bin) {
      error += static_cast<double>(counts_[bin]) * std::pow(value_of(bin) - limit, 2);
    }
    return error;
  }

 private:
  double value_of(int bin) const { return middle_of(bin + 1) > peak_ ? peak_ : middle_of(bin); }

  std::span<const std::uint64_t> counts_;
  double peak_;
  double total_ = 0;
  int tail_bin_ = 0;
  double tail_count_ = 0;
  double tail_decay_ = 0;
};

}  // namespace

void Histogram::add(std::span<const float> values) {
  counts_.resize(2 * bins_a_sign);
  // In 16 bits, for which every x86-64 CPU has vector minima and maxima.
  using Bin = std::int16_t;
  std::array<Bin, 256> bins{};
  for (std::size_t first = 0; first < values.size(); first += bins.size()) {
    const int count = static_cast<int>(std::min(bins.size(), values.size() - first));
    for (int i = 0; i < count; ++i) {
      const auto top = static_cast<Bin>(std::bit_cast<std::int32_t>(values[first + i]) >> dropped_bits);
      const auto magnitude = static_cast<Bin>((top & (0x7FFFFFFF >> dropped_bits)) - first_bin);
      const Bin bin = std::min<Bin>(std::max<Bin>(magnitude, static_cast<Bin>(i & (zero_bins - 1))), bins_a_sign - 1);
      bins[i] = static_cast<Bin>(bin + (top < 0 ? bins_a_sign : 0));
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) ++counts_[bins[i]];
  }
}

void Histogram::merge(const Histogram& other) {
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  for (std::size_t bin = 0; bin < other.counts_.size(); ++bin) counts_[bin] += other.counts_[bin];
}

Range Histogram::least_error_range(Range range, int steps) const {
  if (counts_.empty() || range.peak() > middle_of(bins_a_sign - 2)) return range;
  const std::span<const std::uint64_t> counts = counts_;
  const Magnitudes positive(counts.first(bins_a_sign), range.high);
  const Magnitudes negative(counts.last(bins_a_sign), -range.low);
  // Zero is exact in every encoding, so only the other values are rounded.
  const double rounded = positive.total() + negative.total();

  const auto best_limit = [&](const Magnitudes& magnitudes, float peak, float other_side) {
    float best = peak;
    double least = HUGE_VAL;
    for (int percent = 200; percent >= 10 && peak > 0; percent -= 2) {
      const float limit = peak * (static_cast<float>(percent) / 100);
      const double step = (static_cast<double>(limit) + other_side) / steps;
      const double error = (rounded * step * step / 12) + magnitudes.clipping_error(limit);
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
