#include "verify/metrics/energy.h"

#include <algorithm>

namespace tflpipe::metrics {

Energy Energy::between(std::span<const float> expected, std::span<const float> actual) {
  if (expected.size() != actual.size()) return {.noise = HUGE_VAL, .count = 1, .peak = HUGE_VALF};
  Energy energy;
  for (std::size_t index = 0; index < expected.size(); ++index) energy.add(expected[index], actual[index]);
  return energy;
}

void Energy::add(float expected, float actual, float usual) {
  if (!is_ordinary(expected)) return;
  const double got = is_ordinary(actual) ? actual : HUGE_VAL;
  signal += static_cast<double>(expected) * expected;
  variation += static_cast<double>(expected - usual) * (expected - usual);
  noise += (got - expected) * (got - expected);
  count += 1;
  nonzero += expected != 0 ? 1 : 0;
  peak = std::max({peak, std::abs(expected), static_cast<float>(std::abs(got))});
}

Energy& Energy::operator+=(const Energy& other) {
  signal += other.signal;
  variation += other.variation;
  noise += other.noise;
  count += other.count;
  nonzero += other.nonzero;
  peak = std::max(peak, other.peak);
  return *this;
}

double Energy::decibels() const {
  return noise == 0 ? most_decibels : std::clamp(10 * std::log10(signal / noise), -most_decibels, most_decibels);
}

}  // namespace tflpipe::metrics
