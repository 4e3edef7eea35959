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

template <class Sum, class T>
void requantize(Rows<const Sum> sums, std::int64_t first_channel, const Sum* bias, const Requantization& to,
                Rows<T> output) {
  for (std::int64_t channel = first_channel; channel < output.stride; ++channel) {
    const Multiplier multiplier = to.multiplier(channel);
    for (std::int64_t row = 0; row < sums.count; ++row) {
      const Sum sum = sums[row][channel] + bias[channel];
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
TFLPIPE_AVX2 std::int64_t requantize_with_avx2(Rows<const std::int32_t> sums, const std::int32_t* biases,
                                               const Requantization& to, Rows<T> output) {
  const __m256i zero = _mm256_setzero_si256();
  const __m256i half = _mm256_set1_epi64x(1 << 30);
  const __m256i zero_point = _mm256_set1_epi32(to.zero_point);
  const __m256i lowest = _mm256_set1_epi32(to.clamp.min);
  const __m256i highest = _mm256_set1_epi32(to.clamp.max);
  std::int64_t channel = 0;
  for (; channel + 8 <= output.stride; channel += 8) {
    std::int32_t fractions[8];
    std::int32_t exponents[8];
    for (int i = 0; i < 8; ++i) {
      fractions[i] = to.multiplier(channel + i).fraction;
      exponents[i] = to.multiplier(channel + i).exponent;
    }
    const __m256i bias = load(biases + channel);
    const __m256i even_fractions = load(fractions);
    const __m256i odd_fractions = _mm256_srli_epi64(even_fractions, 32);
    const __m256i exponent = load(exponents);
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
OutputStage<Sum>::OutputStage(const LayerOperands& layer, Inputs inputs, Array& output)
    : layer_(layer.resolved()),
      channels_(output.shape()[-1]),
      dtype_(output.dtype()),
      output_(output.mutable_bytes().data()) {
  if (const auto scales = std::ssize(layer_.output.multipliers); scales > 1 && scales != channels_) {
    throw ModelError(fmt::format("its weights have {} scales for {} channels", scales, channels_));
  }
  const Array& bias = optional_input(inputs, layer_.layout.bias);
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
    vectorized([&] { add_bias_and_clamp(sums, bias_.data, layer_.real_clamp, rows_of(float{})); });
  } else {
    visit_quantized(dtype_, [&](auto zero) {
      std::int64_t done = 0;
#ifdef TFLPIPE_AVX2
      if constexpr (std::is_same_v<Sum, std::int32_t>) {
        if (has_avx2()) done = requantize_with_avx2(sums, bias_.data, layer_.output, rows_of(zero));
      }
#endif
      requantize(sums, done, bias_.data, layer_.output, rows_of(zero));
    });
  }
}

template class OutputStage<float>;
template class OutputStage<std::int32_t>;
template class OutputStage<std::int64_t>;

}  // namespace tflpipe::network
