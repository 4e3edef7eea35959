#include "kernels/output_stage.h"

#include <algorithm>

#define HWY_TARGET_INCLUDE "kernels/output_stage.cpp"
#include "kernels/each_target.h"

HWY_BEFORE_NAMESPACE();
namespace tflpipe::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Ints = hn::ScalableTag<std::int32_t>;
using IntVector = hn::Vec<Ints>;
constexpr int lanes = hn::MaxLanes(Ints());

/// A `Multiplier` in each lane, with an exponent from -31 to 31.
class MultiplierLanes {
 public:
  HWY_INLINE MultiplierLanes(IntVector fractions, IntVector exponents)
      : fractions_(fractions),
        left_(hn::Max(exponents, hn::Zero(Ints()))),
        right_(hn::BitCast(Unsigned(), hn::Sub(left_, exponents))) {}
  HWY_INLINE explicit MultiplierLanes(Multiplier all)
      : MultiplierLanes(hn::Set(Ints(), all.fraction), hn::Set(Ints(), all.exponent)) {}

  static HWY_INLINE MultiplierLanes load(const Multiplier* first) {
    IntVector fractions;
    IntVector exponents;
    hn::LoadInterleaved2(Ints(), reinterpret_cast<const std::int32_t*>(first), fractions, exponents);
    return {fractions, exponents};
  }

  HWY_INLINE IntVector apply(IntVector x) const {
    x = hn::Shl(x, left_);
    const auto even = rounded_products(x, fractions_);
    const auto odd = rounded_products(odd_lanes(x), odd_lanes(fractions_));
    const IntVector high =
        hn::OddEven(hn::BitCast(Ints(), hn::Add(odd, odd)), hn::BitCast(Ints(), hn::ShiftRight<31>(even)));
    // Rounding the magnitude takes halves away from zero.
    const auto half = hn::ShiftRight<1>(hn::Shl(hn::Set(Unsigned(), 1), right_));
    const IntVector magnitude =
        hn::BitCast(Ints(), hn::Shr(hn::Add(hn::BitCast(Unsigned(), hn::Abs(high)), half), right_));
    return hn::IfNegativeThenElse(high, hn::Neg(magnitude), magnitude);
  }

 private:
  using Unsigned = hn::RebindToUnsigned<Ints>;
  using Wide = hn::RepartitionToWide<Unsigned>;

  static HWY_INLINE IntVector odd_lanes(IntVector x) {
    return hn::BitCast(Ints(), hn::ShiftRight<32>(hn::BitCast(Wide(), x)));
  }
  /// Of the even lanes.
  static HWY_INLINE hn::Vec<Wide> rounded_products(IntVector a, IntVector b) {
    return hn::Add(hn::BitCast(Wide(), hn::MulEven(a, b)), hn::Set(Wide(), 1 << 30));
  }

  IntVector fractions_;
  IntVector left_;
  hn::Vec<Unsigned> right_;
};

/// Returns how many channels it has done.
template <class T>
std::int64_t requantize_whole_vectors(Rows<const std::int32_t> sums, const std::int32_t* biases,
                                      const Requantization& to, Rows<T> output) {
  const Ints d;
  const hn::Rebind<T, Ints> narrow;
  const IntVector zero_point = hn::Set(d, to.zero_point);
  const IntVector lowest = hn::Set(d, to.clamp.min);
  const IntVector highest = hn::Set(d, to.clamp.max);
  MultiplierLanes multiplier(to.multipliers[0]);
  std::int64_t channel = 0;
  for (; channel + lanes <= output.stride; channel += lanes) {
    if (to.multipliers.size() > 1) multiplier = MultiplierLanes::load(&to.multipliers[channel]);
    const IntVector bias = hn::LoadU(d, biases + channel);
    for (std::int64_t row = 0; row < sums.count; ++row) {
      const IntVector steps = multiplier.apply(hn::Add(hn::LoadU(d, sums[row] + channel), bias));
      const IntVector stored = hn::Clamp(hn::Add(steps, zero_point), lowest, highest);
      hn::StoreU(hn::DemoteTo(narrow, stored), narrow, output[row] + channel);
    }
  }
  return channel;
}

/// Returns how many it has done.
std::size_t rescale_whole_vectors(std::span<std::int32_t> steps, Multiplier multiplier, int left_shift) {
  const Ints d;
  const MultiplierLanes each(multiplier);
  std::size_t i = 0;
  for (; i + lanes <= steps.size(); i += lanes) {
    hn::StoreU(each.apply(hn::ShiftLeftSame(hn::LoadU(d, &steps[i]), left_shift)), d, &steps[i]);
  }
  return i;
}

void finish_float_rows(Rows<const float> sums, const float* __restrict bias, Clamp<float> clamp, Rows<float> output) {
  for (std::int64_t row = 0; row < sums.count; ++row) {
    const float* __restrict const source = sums[row];
    float* __restrict const target = output[row];
    for (std::int64_t channel = 0; channel < output.stride; ++channel) {
      target[channel] = clamp(source[channel] + bias[channel]);
    }
  }
}

}  // namespace
}  // namespace tflpipe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tflpipe {

template <class Sum, class T>
void requantize(Rows<const Sum> sums, const Sum* bias, const Requantization& to, Rows<T> output) {
  std::int64_t channel = 0;
  if constexpr (sizeof(Sum) == 4) channel = TFLPIPE_DISPATCH(requantize_whole_vectors(sums, bias, to, output));
  for (; channel < output.stride; ++channel) {
    const Multiplier multiplier = to.multiplier(channel);
    for (std::int64_t row = 0; row < sums.count; ++row) {
      const Sum sum = sums[row][channel] + bias[channel];
      const std::int32_t steps = sizeof(Sum) == 8 ? multiplier.apply_wide(sum) : multiplier.apply(sum);
      output[row][channel] = static_cast<T>(to.clamp(steps + to.zero_point));
    }
  }
}

template void requantize(Rows<const std::int32_t>, const std::int32_t*, const Requantization&, Rows<std::int8_t>);
template void requantize(Rows<const std::int32_t>, const std::int32_t*, const Requantization&, Rows<std::uint8_t>);
template void requantize(Rows<const std::int32_t>, const std::int32_t*, const Requantization&, Rows<std::int16_t>);
template void requantize(Rows<const std::int64_t>, const std::int64_t*, const Requantization&, Rows<std::int8_t>);
template void requantize(Rows<const std::int64_t>, const std::int64_t*, const Requantization&, Rows<std::uint8_t>);
template void requantize(Rows<const std::int64_t>, const std::int64_t*, const Requantization&, Rows<std::int16_t>);

void add_bias_and_clamp(Rows<const float> sums, const float* bias, Clamp<float> clamp, Rows<float> output) {
  TFLPIPE_DISPATCH(finish_float_rows(sums, bias, clamp, output));
}

void rescale(std::span<std::int32_t> steps, Multiplier multiplier, int left_shift) {
  const std::size_t done =
      multiplier.exponent < -31 ? 0 : TFLPIPE_DISPATCH(rescale_whole_vectors(steps, multiplier, left_shift));
  for (std::int32_t& step : steps.subspan(done)) step = multiplier.apply(step << left_shift);
}

}  // namespace tflpipe
#endif
