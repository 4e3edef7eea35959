// The vector loops against their definitions, at sizes on both sides of every vector's width. These also run on Arm.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "kernels/depthwise.h"
#include "kernels/matrix.h"
#include "kernels/output_stage.h"

namespace tflpipe {
namespace {

/// Whole numbers, whose sums are exact in float too.
template <class T>
std::vector<T> draw(std::mt19937& random, std::int64_t count, std::int64_t low, std::int64_t high) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(std::uniform_int_distribution(low, high)(random));
  return values;
}

template <class Sum>
void check_products(std::int64_t largest_value, std::int64_t depth) {
  using T = Factor<Sum>;
  std::mt19937 random(1);
  for (const std::int64_t rows : {1, 5, 13}) {
    for (const std::int64_t columns : {1, 7, 8, 17, 45}) {
      const auto data = draw<T>(random, (rows * depth) + 1, -largest_value, largest_value);
      const auto weights = draw<T>(random, columns * depth, -255, 255);
      const PackedMatrix<T> matrix({weights.data(), columns, depth}, depth);
      std::vector<Sum> memory(rows * matrix.padded_columns());
      const Rows<Sum> sums{memory.data(), rows, matrix.padded_columns()};
      multiply(Rows<const T>{data.data(), rows, depth}, matrix, sums);
      for (std::int64_t i = 0; i < rows * columns; ++i) {
        Sum expected = 0;
        for (std::int64_t k = 0; k < depth; ++k)
          expected += data[(i / columns * depth) + k] * weights[(i % columns * depth) + k];
        ASSERT_EQ(sums[i / columns][i % columns], expected) << rows << 'x' << depth << 'x' << columns;
      }
      if constexpr (std::is_same_v<T, float>) {
        std::vector<float> unpacked(columns);
        multiply_unpacked(data.data(), {weights.data(), columns, depth}, unpacked.data());
        ASSERT_EQ(unpacked, std::vector(sums[0], sums[0] + columns));
      }
    }
  }
}

TEST(Kernels, MatrixProductsAreExact) {
  for (const std::int64_t depth : {1, 2, 9, 24}) {
    check_products<float>(100, depth);
    check_products<std::int32_t>(255, depth);
  }
  check_products<std::int64_t>(32767, 301);
}

template <class T>
void check_depthwise() {
  std::mt19937 random(2);
  for (const std::int64_t channels : {1, 3, 4, 8, 13}) {
    for (const std::int64_t places : {1, 4, 7}) {
      const auto data = draw<T>(random, (places + 1) * channels, -255, 255);
      const auto weights = draw<T>(random, 2 * channels, -255, 255);
      const DepthwiseTap<T> taps[] = {{data.data(), weights.data()}, {&data[channels], &weights[channels]}};
      std::vector<T> sums(places * channels);
      sum_depthwise<T>({taps, channels, {sums.data(), places, channels}});
      for (std::int64_t i = 0; i < places * channels; ++i) {
        ASSERT_EQ(sums[i],
                  (data[i] * weights[i % channels]) + (data[i + channels] * weights[channels + (i % channels)]));
      }
    }
  }
}

TEST(Kernels, DepthwiseSumsAreExact) {
  check_depthwise<float>();
  check_depthwise<std::int32_t>();
  check_depthwise<std::int64_t>();
}

/// TFLite Micro's two roundings: of the product with halves up, and of the shift with halves away from zero.
std::int64_t twice_rounded(std::int64_t x, Multiplier multiplier) {
  const std::int64_t product = (((x << std::max(multiplier.exponent, 0)) * multiplier.fraction) + (1 << 30)) >> 31;
  return std::llround(std::ldexp(product, std::min(multiplier.exponent, 0)));
}

template <class T>
void check_requantization(std::int64_t multipliers) {
  constexpr std::int64_t rows = 40;
  constexpr std::int64_t channels = 19;
  std::mt19937 random(3);
  const auto sums = draw<std::int32_t>(random, rows * channels, -600, 600);
  const auto bias = draw<std::int32_t>(random, channels, -50, 50);
  Requantization to{{}, 3, {std::numeric_limits<T>::min() + 2, std::numeric_limits<T>::max() - 1}};
  // A fraction of one half gives ties in both roundings.
  for (int i = 0; i < multipliers; ++i) to.multipliers.push_back({(1 << 30) + (i % 2 * 777777777), (i % 7) - 4});
  std::vector<T> output(sums.size());
  requantize(Rows<const std::int32_t>{sums.data(), rows, channels}, bias.data(), to,
             Rows<T>{output.data(), rows, channels});
  for (std::int64_t i = 0; i < rows * channels; ++i) {
    const std::int64_t steps = twice_rounded(sums[i] + bias[i % channels], to.multipliers[i % channels % multipliers]);
    ASSERT_EQ(output[i], std::clamp<std::int64_t>(steps + 3, to.clamp.min, to.clamp.max)) << i;
  }
}

TEST(Kernels, RequantizationRoundsAsTheRuntimesDo) {
  for (const std::int64_t multipliers : {1, 19}) {
    check_requantization<std::int8_t>(multipliers);
    check_requantization<std::uint8_t>(multipliers);
    check_requantization<std::int16_t>(multipliers);
  }
}

TEST(Kernels, RescalingRoundsAsTheRuntimesDoOverTheWholeRange) {
  std::mt19937 random(4);
  for (int exponent = -33; exponent <= 0; ++exponent) {
    const Multiplier multiplier{draw<std::int32_t>(random, 1, 1 << 30, INT32_MAX)[0], exponent};
    const auto values = draw<std::int32_t>(random, 21, INT32_MIN / 8, INT32_MAX / 8);
    std::vector<std::int32_t> steps = values;
    rescale(steps, multiplier, 3);
    for (std::size_t i = 0; i < steps.size(); ++i) ASSERT_EQ(steps[i], twice_rounded(values[i] * 8, multiplier));
  }
}

}  // namespace
}  // namespace tflpipe
