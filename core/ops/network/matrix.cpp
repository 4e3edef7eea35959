#include "ops/network/matrix.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <span>

#include "ops/network/vectorized.h"

#ifdef TFLPIPE_AVX2
#include <immintrin.h>
#endif

namespace tflpipe::network {
namespace {

constexpr int lanes = 8;
/// Six rows by two panels fill AVX2's sixteen registers.
constexpr int tile_rows = 6;

using FloatLanes [[gnu::vector_size(lanes * sizeof(float))]] = float;
using IntLanes [[gnu::vector_size(lanes * sizeof(std::int32_t))]] = std::int32_t;

// Each of these adds one step of depth to the sums of one row and one panel.

struct FloatStep {
  using Sum = float;
  using Lanes = FloatLanes;
  static void add(Lanes& sums, const float* row, const float* panel) {
    Lanes weights;
    std::memcpy(&weights, panel, sizeof weights);
    sums += *row * weights;
  }
};

struct PairStep {
  using Sum = std::int32_t;
  using Lanes = IntLanes;
  static void add(Lanes& sums, const std::int16_t* row, const std::int16_t* panel) {
    Lanes pairs;
    std::memcpy(&pairs, panel, sizeof pairs);
    sums += (row[0] * ((pairs << 16) >> 16)) + (row[1] * (pairs >> 16));
  }
};

#ifdef TFLPIPE_AVX2
struct Avx2PairStep : PairStep {
  TFLPIPE_AVX2 static void add(Lanes& sums, const std::int16_t* row, const std::int16_t* panel) {
    std::int32_t pair = 0;
    std::memcpy(&pair, row, sizeof pair);
    const __m256i weights = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(panel));
    sums += reinterpret_cast<Lanes>(_mm256_madd_epi16(_mm256_set1_epi32(pair), weights));
  }
};
#endif

/// The part of the depth that a product covers. `begin` is even.
struct Depths {
  std::int64_t begin;
  std::int64_t end;
};

/// A tile that reaches past the last row computes that row again.
template <class Step, int height, int width, class T>
void multiply_panels(Rows<const T> rows, const PackedMatrix<T>& matrix, std::int64_t first_panel, Depths depths,
                     Rows<typename Step::Sum> sums) {
  const T* const panels = matrix.panel(first_panel);
  const std::int64_t panel_size = matrix.panel_size();
  for (std::int64_t top = 0; top < rows.count; top += height) {
    std::array<const T*, height> row{};
#pragma GCC unroll 8
    for (int r = 0; r < height; ++r) row[r] = rows[std::min(top + r, rows.count - 1)];

    typename Step::Lanes tile[height * width] = {};
    for (std::int64_t k = depths.begin; k < depths.end; k += PackedMatrix<T>::step) {
#pragma GCC unroll 16
      for (int i = 0; i < height * width; ++i) {
        Step::add(tile[i], row[i / width] + k, panels + (i % width * panel_size) + (k * lanes));
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < height * width; ++i) {
      const typename Step::Lanes result = tile[i];
      auto* const target = sums[std::min(top + (i / width), rows.count - 1)] + ((first_panel + (i % width)) * lanes);
      std::memcpy(target, &result, sizeof result);
    }
  }
}

template <class Step, class T>
void multiply_tiles(Rows<const T> rows, const PackedMatrix<T>& matrix, Depths depths, Rows<typename Step::Sum> sums) {
  const std::int64_t count = matrix.panel_count();
  std::int64_t panel = 0;
  if (rows.count == 1) {
    for (; panel + 4 <= count; panel += 4) multiply_panels<Step, 1, 4>(rows, matrix, panel, depths, sums);
    for (; panel < count; ++panel) multiply_panels<Step, 1, 1>(rows, matrix, panel, depths, sums);
    return;
  }
  for (; panel + 2 <= count; panel += 2) multiply_panels<Step, tile_rows, 2>(rows, matrix, panel, depths, sums);
  if (panel < count) multiply_panels<Step, tile_rows, 1>(rows, matrix, panel, depths, sums);
}

void multiply_pairs(Rows<const std::int16_t> rows, const PackedMatrix<std::int16_t>& matrix, Depths depths,
                    Rows<std::int32_t> sums) {
#ifdef TFLPIPE_AVX2
  if (has_avx2()) return run_with_avx2([&] { multiply_tiles<Avx2PairStep>(rows, matrix, depths, sums); });
#endif
  multiply_tiles<PairStep>(rows, matrix, depths, sums);
}

void multiply_one_by_one(Rows<const std::int16_t> rows, const PackedMatrix<std::int16_t>& matrix,
                         Rows<std::int64_t> sums) {
  for (std::int64_t row = 0; row < rows.count; ++row) {
    for (std::int64_t column = 0; column < matrix.columns(); ++column) {
      std::int64_t sum = 0;
      for (std::int64_t k = 0; k < matrix.depth(); ++k) sum += rows[row][k] * matrix.at(column, k);
      sums[row][column] = sum;
    }
  }
}

/// Four steps of depth of one column: a step is one float, or a pair of int16.
using Steps [[gnu::vector_size(16)]] = std::uint32_t;

/// Moves four steps of four neighbouring columns to their lanes of a panel.
template <class T>
void transpose_four(const T* source, std::int64_t stride, T* target) {
  Steps in[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) std::memcpy(&in[i], source + (i * stride), sizeof(Steps));
  const Steps a = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
  const Steps b = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
  const Steps c = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
  const Steps d = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
  const Steps out[4] = {__builtin_shufflevector(a, b, 0, 1, 4, 5), __builtin_shufflevector(a, b, 2, 3, 6, 7),
                        __builtin_shufflevector(c, d, 0, 1, 4, 5), __builtin_shufflevector(c, d, 2, 3, 6, 7)};
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) std::memcpy(target + (i * lanes * PackedMatrix<T>::step), &out[i], sizeof(Steps));
}

/// `values` fills whole vectors, as a panel does.
std::int32_t largest_magnitude(std::span<const std::int16_t> values) {
  using Shorts [[gnu::vector_size(lanes * sizeof(std::int16_t))]] = std::int16_t;
  Shorts low = {};
  Shorts high = {};
  for (std::size_t first = 0; first < values.size(); first += lanes) {
    Shorts some;
    std::memcpy(&some, &values[first], sizeof some);
    low = some < low ? some : low;
    high = some > high ? some : high;
  }
  std::int32_t largest = 0;
  for (int lane = 0; lane < lanes; ++lane) largest = std::max({largest, -low[lane], +high[lane]});
  return largest;
}

}  // namespace

template <class T>
PackedMatrix<T>::PackedMatrix(Rows<const T> columns, std::int64_t depth)
    : columns_(columns.count), depth_(depth), weights_(scratch<T>(panel_count() * panel_size())) {
  constexpr int stretch = 4 * step;
  for (std::int64_t first = 0; first < columns_; first += panel_width) {
    T* const target = weights_.get() + offset(first, 0);
    const std::int64_t width = std::min<std::int64_t>(panel_width, columns_ - first);
    const std::int64_t whole = width == panel_width ? depth / stretch * stretch : 0;
    for (std::int64_t k = 0; k < whole; k += stretch) {
      transpose_four(columns[first] + k, columns.stride, target + offset(0, k));
      transpose_four(columns[first + 4] + k, columns.stride, target + offset(4, k));
    }
    std::fill(target + offset(0, whole), target + panel_size(), 0);
    for (std::int64_t lane = 0; lane < width; ++lane) {
      for (std::int64_t k = whole; k < depth; ++k) target[offset(lane, k)] = columns[first + lane][k];
    }
    if constexpr (std::is_integral_v<T>)
      largest_ = std::max(largest_, largest_magnitude({target, target + panel_size()}));
  }
}

template class PackedMatrix<float>;
template class PackedMatrix<std::int16_t>;

void multiply(Rows<const float> rows, const PackedMatrix<float>& matrix, Rows<float> sums) {
  vectorized([&] { multiply_tiles<FloatStep>(rows, matrix, {0, matrix.depth()}, sums); });
}

void multiply(Rows<const std::int16_t> rows, const PackedMatrix<std::int16_t>& matrix, Rows<std::int32_t> sums) {
  multiply_pairs(rows, matrix, {0, matrix.depth()}, sums);
}

void multiply(Rows<const std::int16_t> rows, const PackedMatrix<std::int16_t>& matrix, Rows<std::int64_t> sums) {
  // So many products cannot overflow 32 bits. Weights of over 8 bits leave too few for vectors to pay.
  constexpr std::int64_t safe_depth = 256;
  if (matrix.largest() > 255) return multiply_one_by_one(rows, matrix, sums);
  const std::int64_t width = matrix.padded_columns();
  const Scratch<std::int32_t> memory = scratch<std::int32_t>(rows.count * width);
  const Rows<std::int32_t> part{memory.get(), rows.count, width};
  for (std::int64_t row = 0; row < rows.count; ++row) std::fill_n(sums[row], width, 0);
  for (std::int64_t k = 0; k < matrix.depth(); k += safe_depth) {
    multiply_pairs(rows, matrix, {k, std::min(k + safe_depth, matrix.depth())}, part);
    for (std::int64_t row = 0; row < rows.count; ++row) {
      std::transform(part[row], part[row] + width, sums[row], sums[row], std::plus<>());
    }
  }
}

void multiply_unpacked(const float* row, Rows<const float> columns, float* sums) {
  const std::int64_t depth = columns.stride;
  vectorized([&] {
    for (std::int64_t column = 0; column < columns.count; ++column) {
      const float* const weights = columns[column];
      FloatLanes parts = {};
      std::int64_t k = 0;
      for (; k + lanes <= depth; k += lanes) {
        FloatLanes a;
        FloatLanes b;
        std::memcpy(&a, row + k, sizeof a);
        std::memcpy(&b, weights + k, sizeof b);
        parts += a * b;
      }
      float sum = ((parts[0] + parts[4]) + (parts[1] + parts[5])) + ((parts[2] + parts[6]) + (parts[3] + parts[7]));
      for (; k < depth; ++k) sum += row[k] * weights[k];
      sums[column] = sum;
    }
  });
}

std::int64_t rows_per_block(std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  constexpr std::int64_t cached_elements = 6144;
  const std::int64_t tiles = std::max<std::int64_t>(cached_elements / tile_rows / (depth + columns + 1), 4);
  return std::clamp<std::int64_t>(rows, 1, tiles * tile_rows);
}

}  // namespace tflpipe::network
