#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "ops/network/layer.h"
#include "ops/network/vectorized.h"
#include "tflpipe/error.h"

#ifdef TFLPIPE_AVX2
#include <immintrin.h>
#endif

namespace tflpipe::network {
namespace {

template <class Sum>
struct Requantization {
  const Sum* bias;
  const ChannelMultipliers& multipliers;
  std::int32_t zero_point;
  Clamp<std::int32_t> clamp;
};

template <class Sum, class T>
void requantize(Rows<const Sum> sums, std::int64_t first_channel, const Requantization<Sum>& to, Rows<T> output) {
  for (std::int64_t channel = first_channel; channel < output.stride; ++channel) {
    const std::int64_t index = to.multipliers.per_channel ? channel : 0;
    const Multiplier multiplier{to.multipliers.fractions[index], to.multipliers.exponents[index]};
    for (std::int64_t row = 0; row < sums.count; ++row) {
      const Sum sum = sums[row][channel] + to.bias[channel];
      const std::int32_t steps = sizeof(Sum) == 8 ? multiplier.apply_wide(sum) : multiplier.apply(sum);
      output[row][channel] = static_cast<T>(to.clamp(steps + to.zero_point));
    }
  }
}

#ifdef TFLPIPE_AVX2
TFLPIPE_AVX2 __m256i load(const std::int32_t* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}

/// `Multiplier::apply` on eight channels at a time. Returns how many channels it has done.
template <class T>
TFLPIPE_AVX2 std::int64_t requantize_with_avx2(Rows<const std::int32_t> sums, const Requantization<std::int32_t>& to,
                                               Rows<T> output) {
  const __m256i zero = _mm256_setzero_si256();
  const __m256i half = _mm256_set1_epi64x(1 << 30);
  const __m256i zero_point = _mm256_set1_epi32(to.zero_point);
  const __m256i lowest = _mm256_set1_epi32(to.clamp.min);
  const __m256i highest = _mm256_set1_epi32(to.clamp.max);
  std::int64_t channel = 0;
  for (; channel + 8 <= output.stride; channel += 8) {
    const std::int64_t index = to.multipliers.per_channel ? channel : 0;
    const __m256i bias = load(to.bias + channel);
    const __m256i even_fractions = load(&to.multipliers.fractions[index]);
    const __m256i odd_fractions = _mm256_srli_epi64(even_fractions, 32);
    const __m256i exponent = load(&to.multipliers.exponents[index]);
    const __m256i left = _mm256_max_epi32(exponent, zero);
    const __m256i right = _mm256_sub_epi32(left, exponent);
    const __m256i rounding = _mm256_srli_epi32(_mm256_sllv_epi32(_mm256_set1_epi32(1), right), 1);
    for (std::int64_t row = 0; row < sums.count; ++row) {
      __m256i x = _mm256_sllv_epi32(_mm256_add_epi32(load(sums[row] + channel), bias), left);
      const __m256i even = _mm256_add_epi64(_mm256_mul_epi32(x, even_fractions), half);
      const __m256i odd = _mm256_add_epi64(_mm256_mul_epi32(_mm256_shuffle_epi32(x, 0xF5), odd_fractions), half);
      x = _mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_add_epi64(odd, odd), 0xAA);
      // Rounding the magnitude takes halves away from zero.
      x = _mm256_sign_epi32(_mm256_srlv_epi32(_mm256_add_epi32(_mm256_abs_epi32(x), rounding), right), x);
      x = _mm256_min_epi32(_mm256_max_epi32(_mm256_add_epi32(x, zero_point), lowest), highest);
      __m128i packed = _mm_packs_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
      if constexpr (std::is_same_v<T, std::int8_t>) packed = _mm_packs_epi16(packed, packed);
      if constexpr (std::is_same_v<T, std::uint8_t>) packed = _mm_packus_epi16(packed, packed);
      std::memcpy(output[row] + channel, &packed, 8 * sizeof(T));
    }
  }
  return channel;
}
#endif

void add_bias_and_clamp(Rows<const float> sums, const float* __restrict bias, Clamp<float> clamp, Rows<float> output) {
  for (std::int64_t row = 0; row < sums.count; ++row) {
    const float* __restrict const source = sums[row];
    float* __restrict const target = output[row];
    for (std::int64_t channel = 0; channel < output.stride; ++channel) {
      target[channel] = clamp(source[channel] + bias[channel]);
    }
  }
}

}  // namespace

template <class Sum>
OutputStage<Sum>::OutputStage(const Layer& layer, Inputs inputs, Array& output)
    : layer_(layer), channels_(output.shape()[-1]), dtype_(output.dtype()), output_(output.mutable_bytes().data()) {
  const ChannelMultipliers& multipliers = layer.multipliers_;
  if (multipliers.per_channel && std::ssize(multipliers.fractions) != channels_) {
    throw ModelError(
        fmt::format("its weights have {} scales for {} channels", multipliers.fractions.size(), channels_));
  }
  const Array& bias = optional_input(inputs, layer.layout_.bias);
  if (bias && bias.dtype() == dtype_of<Sum>()) {
    bias_.data = bias.view<Sum>().data();
    return;
  }
  bias_.copy = std::make_unique<Sum[]>(channels_);
  bias_.data = bias_.copy.get();
  if (bias) std::ranges::copy(bias.to_ints(), bias_.copy.get());
}

template <class Sum>
void OutputStage<Sum>::store(Rows<const Sum> sums, std::int64_t first_row) const {
  const auto rows_of = [&]<class T>(T) {
    return Rows<T>{reinterpret_cast<T*>(output_) + (first_row * channels_), sums.count, channels_};
  };
  if constexpr (std::is_same_v<Sum, float>) {
    vectorized([&] { add_bias_and_clamp(sums, bias_.data, layer_.real_clamp_, rows_of(float{})); });
  } else {
    const Requantization<Sum> to{bias_.data, layer_.multipliers_, layer_.output_zero_point_, layer_.step_clamp_};
    visit_quantized(dtype_, [&](auto zero) {
      std::int64_t done = 0;
#ifdef TFLPIPE_AVX2
      if constexpr (std::is_same_v<Sum, std::int32_t>) {
        if (has_avx2()) done = requantize_with_avx2(sums, to, rows_of(zero));
      }
#endif
      requantize(sums, done, to, rows_of(zero));
    });
  }
}

template class OutputStage<float>;
template class OutputStage<std::int32_t>;
template class OutputStage<std::int64_t>;

}  // namespace tflpipe::network
