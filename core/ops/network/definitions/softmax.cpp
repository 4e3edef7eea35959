// SOFTMAX and LOG_SOFTMAX.

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <array>
#include <bit>
#include <cmath>

#include "ops/conditions.h"
#include "ops/fixed_functions.h"
#include "ops/network/rowwise.h"
#include "tflpipe/error.h"

namespace tflpipe::network {
namespace {

/// A 32-bit number with so many integer bits.
template <int integer_bits>
using Fixed = gemmlowp::FixedPoint<std::int32_t, integer_bits>;

int leading_zeros(std::int32_t x) { return std::countl_zero(static_cast<std::uint32_t>(x)); }

void real_softmax(std::span<const float> row, float beta, float* result) {
  const float largest = std::ranges::max(row);
  float sum = 0;
  for (std::size_t i = 0; i < row.size(); ++i) sum += result[i] = std::exp((row[i] - largest) * beta);
  for (std::size_t i = 0; i < row.size(); ++i) result[i] /= sum;
}

void real_log_softmax(std::span<const float> row, float* result) {
  const float largest = std::ranges::max(row);
  float sum = 0;
  for (const float x : row) sum += std::exp(x - largest);
  std::ranges::transform(row, result, [largest, log_sum = std::log(sum)](float x) { return x - largest - log_sum; });
}

/// The exponentials of 8-bit values, by how many steps each lies under the largest of its row.
class Exponentials {
 public:
  explicit Exponentials(double scale) : to_fixed_(Multiplier::of(std::min(scale * 0x1p26, 0x1p31 - 2))) {
    if (to_fixed_.exponent < 1 || to_fixed_.fraction < 0) throw ModelError("its input scale times beta is too small");
    reach_ = static_cast<int>(std::min<std::int64_t>((std::int64_t{31} << 26) >> to_fixed_.exponent, 255));
    for (int steps = 0; steps <= reach_; ++steps) table_[steps] = exp_on_negative_values(argument(steps)).raw();
  }

  /// Past this many steps the argument does not fit, and the exponential counts as zero.
  int reach() const { return reach_; }
  Fixed<5> argument(int steps) const { return Fixed<5>::FromRaw(to_fixed_.apply(-steps)); }
  Fixed<0> operator[](int steps) const { return Fixed<0>::FromRaw(table_[steps]); }

  /// Saturates, where a row of over 4,095 near-equal values overflows in the runtimes.
  template <class T>
  Fixed<12> sum(std::span<const T> row, T largest) const {
    std::int64_t total = 0;
    for (const T x : row) total += gemmlowp::Rescale<12>((*this)[largest - x]).raw();
    return Fixed<12>::FromRaw(saturated<std::int32_t>(total));
  }

 private:
  Multiplier to_fixed_;
  int reach_ = 0;
  std::array<std::int32_t, 256> table_{};
};

template <class In, class Out>
Kernel softmax_8bit(double scale) {
  return rowwise<In, Out>([exponentials = Exponentials(scale)](std::span<const In> row, Out* result) {
    const In largest = std::ranges::max(row);
    const std::int32_t sum = exponentials.sum(row, largest).raw();
    // The sum is (1 + excess) * 2^(12 - zeros).
    const int zeros = leading_zeros(sum);
    const auto excess =
        Fixed<0>::FromRaw(static_cast<std::int32_t>((static_cast<std::uint32_t>(sum) << zeros) << 1 >> 1));
    const Fixed<0> reciprocal = one_over_one_plus_x_for_x_in_0_1(excess);
    const int shift = 12 - zeros + 31 - std::numeric_limits<std::make_unsigned_t<Out>>::digits;
    std::ranges::transform(row, result, [&](In x) {
      const std::int32_t share = rounding_shift_right((reciprocal * exponentials[largest - x]).raw(), shift);
      return saturated<Out>(share + std::numeric_limits<Out>::min());
    });
  });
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

template <class T>
Kernel log_softmax_8bit(double scale) {
  return rowwise<T, T>([exponentials = Exponentials(scale)](std::span<const T> row, T* result) {
    const T largest = std::ranges::max(row);
    const std::int32_t log_sum = logarithm(exponentials.sum(row, largest)).raw();
    std::ranges::transform(row, result, [&](T x) {
      if (largest - x > exponentials.reach()) return std::numeric_limits<T>::min();
      const auto difference = saturated<std::int32_t>(std::int64_t{exponentials.argument(largest - x).raw()} - log_sum);
      // From 26 fractional bits to the output's 4.
      return saturated<T>(rounding_shift_right(difference, 22) + std::numeric_limits<T>::max());
    });
  });
}

Kernel softmax_16bit(double scale) {
  const Multiplier to_table = Multiplier::of(scale / (10.0 / 65535));
  const Int16Pieces exponential(10.0F / 65535, 32767, 2.0F / 65535, [](float x) { return std::exp(x); });
  const Int16Pieces reciprocal(1.0F / 65535, -32768, 2.0F / 65535, [](float x) { return 1 / (1 + x); });
  return rowwise<std::int16_t, std::int16_t>([=](std::span<const std::int16_t> row, std::int16_t* result) {
    const std::int16_t largest = std::ranges::max(row);
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
      sum += result[i] = exponential(std::int64_t{to_table.apply(row[i] - largest)} + 32767);
    }
    const int zeros = leading_zeros(saturated<std::int32_t>(sum));
    const std::int32_t factor = reciprocal((((sum << (zeros - 1)) + (1 << 13)) >> 14) - (3 << 15));
    for (std::size_t i = 0; i < row.size(); ++i) {
      result[i] = saturated<std::int16_t>(rounding_shift_right(result[i] * factor, 31 - zeros));
    }
  });
}

Kernel prepare_softmax(Op op) {
  const float beta = op.get(attr::beta);
  const Tensor input = required_input(op, 0);
  const bool widens = required_output(op).dtype() == DType::Int16 && bit_width(input.dtype()) == 8;
  if (!widens) common_type(op, {DType::Float32, DType::Int8, DType::UInt8, DType::Int16});
  if (input.dtype() == DType::Float32) {
    return rowwise<float, float>(
        [beta](std::span<const float> row, float* result) { real_softmax(row, beta, result); });
  }
  require_quantized(input);
  // LiteRT checks the output of these two forms alone.
  if (!widens && input.dtype() != DType::UInt8) require_fixed_output(op);
  const double scale = double{input.quantization().scale()} * beta;
  return visit_quantized(input.dtype(), [&]<class T>(T) {
    if constexpr (sizeof(T) == 2) return softmax_16bit(scale);
    else return widens ? softmax_8bit<T, std::int16_t>(scale) : softmax_8bit<T, T>(scale);
  });
}

Kernel prepare_log_softmax(Op op) {
  const DType dtype = common_type(op, {DType::Float32, DType::Int8, DType::UInt8});
  if (dtype == DType::Float32) return rowwise<float, float>(real_log_softmax);
  require_quantized(op.input(0));
  require_fixed_output(op);
  const double scale = op.input(0).quantization().scale();
  return dtype == DType::Int8 ? log_softmax_8bit<std::int8_t>(scale) : log_softmax_8bit<std::uint8_t>(scale);
}

}  // namespace

void define_softmax(const DefineOp& define) {
  // Exponentials of up to 1 are added with 12 or 16 bits before the point.
  constexpr LongestSum sum_of_exponentials{4095, 65535};
  define(OpCode::Softmax, layer(rowwise_shapes, prepare_softmax), LayoutSensitive, InPlace, NonNegative,
         Axes{Axes::Last}, Quantized{FixedOutput, i8 | u8 | i16, 1.0F / 256, 0}, sum_of_exponentials,
         NormalizesExponentials, IgnoresLowValues, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", takes(i16)}, Version{4, "2.23.0", takes(f16)});
  define(OpCode::LogSoftmax, layer(rowwise_shapes, prepare_log_softmax), LayoutSensitive, Axes{Axes::Last},
         Quantized{FixedOutput, i8 | u8, 1.0F / 16, 255}, sum_of_exponentials, NormalizesExponentials,
         Version{1, "1.14.0"}, Version{2, "1.14.0", takes(i8)});
}

}  // namespace tflpipe::network
