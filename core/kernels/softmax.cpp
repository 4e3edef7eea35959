#include "kernels/softmax.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <bit>
#include <cmath>

#include "tflpipe/error.h"

namespace tflpipe {
namespace {

/// A 32-bit number with so many integer bits.
template <int integer_bits>
using Fixed = gemmlowp::FixedPoint<std::int32_t, integer_bits>;

int leading_zeros(std::int32_t x) { return std::countl_zero(static_cast<std::uint32_t>(x)); }

/// Saturates, where a row of over 4,095 near-equal values overflows in the runtimes.
template <class T>
Fixed<12> sum_of_exponentials(const Softmax8& by, std::span<const T> row, T largest) {
  std::int64_t total = 0;
  for (const T x : row) total += gemmlowp::Rescale<12>(Fixed<0>::FromRaw(by.exponentials[largest - x])).raw();
  return Fixed<12>::FromRaw(saturated<std::int32_t>(total));
}

/// The natural logarithm of a number of at least 1, by the runtimes' rational approximation.
Fixed<5> logarithm(Fixed<12> x) {
  const auto constant = Fixed<0>::FromDouble;
  const double fourth_root_of_2 = std::sqrt(std::sqrt(2.0));
  const Fixed<0> root_half = constant(std::sqrt(0.5));
  const Fixed<0> center = constant(1 / fourth_root_of_2);
  const auto shifted = [](Fixed<0> value, int bits) {
    return saturated<std::int32_t>(std::int64_t{value.raw()} << bits);
  };

  // x = r * 2^power, with `power` an odd multiple of 1/4 and `r` near `center`. Of two candidates, one is in range.
  const auto bits = Fixed<0>::FromRaw(x.raw());
  const int zeros_a = leading_zeros(bits.raw());
  const int zeros_b = leading_zeros((bits * root_half).raw()) - 1;
  const std::int32_t r_a = shifted(Fixed<0>::FromRaw(shifted(bits, zeros_a - 1)) * root_half, 1);
  const auto r = Fixed<0>::FromRaw(std::min(r_a, shifted(bits, zeros_b)));
  const auto power = Fixed<6>::FromDouble(std::max(12.25 - zeros_a, 11.75 - zeros_b));

  const Fixed<0> p = gemmlowp::RoundingHalfSum(r, center);
  const Fixed<0> q = (r - center) + (r - center);
  const Fixed<0> square = q * q;
  const Fixed<0> numerator = (q * r) + (q * square * constant(11.0 / 240 * fourth_root_of_2));
  const Fixed<0> slope =
      constant((2 / fourth_root_of_2) - fourth_root_of_2) + q + (constant(fourth_root_of_2 / 20) * square);
  const Fixed<0> reciprocal = one_over_one_plus_x_for_x_in_0_1((p * slope) + (constant(fourth_root_of_2 / 4) * q));
  return gemmlowp::Rescale<5>((power * constant(std::log(2.0))) + (gemmlowp::Rescale<6>(numerator) * reciprocal));
}

}  // namespace

Softmax8::Softmax8(double scale) : to_argument(Multiplier::of(std::min(scale * 0x1p26, 0x1p31 - 2))) {
  if (to_argument.exponent < 1 || to_argument.fraction < 0) throw ModelError("its input scale times beta is too small");
  reach = static_cast<int>(std::min<std::int64_t>((std::int64_t{31} << 26) >> to_argument.exponent, 255));
  for (int steps = 0; steps <= reach; ++steps) {
    exponentials[steps] = exp_on_negative_values(Fixed<5>::FromRaw(to_argument.apply(-steps))).raw();
  }
}

// As in the runtimes, the table of exponentials runs from -10 to 0.
Softmax16::Softmax16(double scale)
    : to_argument(Multiplier::of(scale / (10.0 / 65535))),
      exponential(10.0F / 65535, 32767, 2.0F / 65535, [](float x) { return std::exp(x); }),
      reciprocal(1.0F / 65535, -32768, 2.0F / 65535, [](float x) { return 1 / (1 + x); }) {}

template <class In, class Out>
void softmax(const Softmax8& by, std::span<const In> row, Out* result) {
  const In largest = std::ranges::max(row);
  const std::int32_t sum = sum_of_exponentials(by, row, largest).raw();
  // The sum is (1 + excess) * 2^(12 - zeros).
  const int zeros = leading_zeros(sum);
  const auto excess =
      Fixed<0>::FromRaw(static_cast<std::int32_t>((static_cast<std::uint32_t>(sum) << zeros) << 1 >> 1));
  const Fixed<0> reciprocal = one_over_one_plus_x_for_x_in_0_1(excess);
  const int shift = 12 - zeros + 31 - std::numeric_limits<std::make_unsigned_t<Out>>::digits;
  std::ranges::transform(row, result, [&](In x) {
    const Fixed<0> share = reciprocal * Fixed<0>::FromRaw(by.exponentials[largest - x]);
    return saturated<Out>(rounding_shift_right(share.raw(), shift) + std::numeric_limits<Out>::min());
  });
}

template void softmax(const Softmax8&, std::span<const std::int8_t>, std::int8_t*);
template void softmax(const Softmax8&, std::span<const std::int8_t>, std::int16_t*);
template void softmax(const Softmax8&, std::span<const std::uint8_t>, std::uint8_t*);
template void softmax(const Softmax8&, std::span<const std::uint8_t>, std::int16_t*);

void softmax(const Softmax16& by, std::span<const std::int16_t> row, std::int16_t* result) {
  const std::int16_t largest = std::ranges::max(row);
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    sum += result[i] = by.exponential(std::int64_t{by.to_argument.apply(row[i] - largest)} + 32767);
  }
  const int zeros = leading_zeros(saturated<std::int32_t>(sum));
  const std::int32_t factor = by.reciprocal((((sum << (zeros - 1)) + (1 << 13)) >> 14) - (3 << 15));
  for (std::size_t i = 0; i < row.size(); ++i) {
    result[i] = saturated<std::int16_t>(rounding_shift_right(result[i] * factor, 31 - zeros));
  }
}

template <class T>
void log_softmax(const Softmax8& by, std::span<const T> row, T* result) {
  const T largest = std::ranges::max(row);
  const std::int32_t log_sum = logarithm(sum_of_exponentials(by, row, largest)).raw();
  std::ranges::transform(row, result, [&](T x) {
    if (largest - x > by.reach) return std::numeric_limits<T>::min();
    const auto difference = saturated<std::int32_t>(std::int64_t{by.to_argument.apply(x - largest)} - log_sum);
    // From 26 fractional bits to the output's 4.
    return saturated<T>(rounding_shift_right(difference, 22) + std::numeric_limits<T>::max());
  });
}

template void log_softmax(const Softmax8&, std::span<const std::int8_t>, std::int8_t*);
template void log_softmax(const Softmax8&, std::span<const std::uint8_t>, std::uint8_t*);

}  // namespace tflpipe
