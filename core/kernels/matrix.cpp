#include "kernels/matrix.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <span>

#define HWY_TARGET_INCLUDE "kernels/matrix.cpp"
#include "kernels/each_target.h"

HWY_BEFORE_NAMESPACE();
namespace tflpipe::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::ScalableTag<std::int32_t>;
using Shorts = hn::ScalableTag<std::int16_t>;
constexpr int lanes = hn::MaxLanes(Floats());

/// The sums of one row and one vector of columns. `add` takes one step of depth.
/// The constructors are written out, since an implicit one would not get the instruction set that NEON's vectors need.
template <class T>
struct RunningSums;

template <>
struct RunningSums<float> {
  hn::Vec<Floats> sums;

  HWY_INLINE RunningSums() {}
  HWY_INLINE void clear() { sums = hn::Zero(Floats()); }
  HWY_INLINE void add(const float* row, const float* weights) {
    sums = hn::MulAdd(hn::Set(Floats(), *row), hn::LoadU(Floats(), weights), sums);
  }
  HWY_INLINE void store(float* target) const { hn::StoreU(sums, Floats(), target); }
};

template <>
struct RunningSums<std::int16_t> {
  hn::Vec<Ints> first;
  /// Only for instruction sets that cannot add a pair of products at once.
  hn::Vec<Ints> second;

  HWY_INLINE RunningSums() {}
  HWY_INLINE void clear() { first = second = hn::Zero(Ints()); }
  HWY_INLINE void add(const std::int16_t* row, const std::int16_t* weights) {
    std::int32_t pair = 0;
    std::memcpy(&pair, row, sizeof pair);
    const auto pairs = hn::BitCast(Shorts(), hn::Set(Ints(), pair));
    first = hn::ReorderWidenMulAccumulate(Ints(), pairs, hn::LoadU(Shorts(), weights), first, second);
  }
  HWY_INLINE void store(std::int32_t* target) const {
    hn::StoreU(hn::RearrangeToOddPlusEven(first, second), Ints(), target);
  }
};

/// The part of the depth that a product covers. `begin` is even.
struct Depths {
  std::int64_t begin;
  std::int64_t end;
};

/// Covers `width` vectors of columns. A tile that reaches past the last row computes that row again.
template <int height, int width, class T, class Sum>
void multiply_columns(Rows<const T> rows, const PackedMatrix<T>& matrix, std::int64_t first_column, Depths depths,
                      Rows<Sum> sums) {
  const T* const weights = matrix.start_of(first_column);
  const std::int64_t panel_size = matrix.panel_size();
  for (std::int64_t top = 0; top < rows.count; top += height) {
    const T* row[height];
#pragma GCC unroll 8
    for (int r = 0; r < height; ++r) row[r] = rows[std::min(top + r, rows.count - 1)];

    RunningSums<T> tile[height * width];
#pragma GCC unroll 16
    for (int i = 0; i < height * width; ++i) tile[i].clear();
    for (std::int64_t k = depths.begin; k < depths.end; k += matrix.step) {
#pragma GCC unroll 16
      for (int i = 0; i < height * width; ++i) {
        const int column = i % width * lanes;
        const T* const panel = weights + (column / matrix.panel_width * panel_size);
        tile[i].add(row[i / width] + k, panel + (k * matrix.panel_width) + (column % matrix.panel_width * matrix.step));
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < height * width; ++i) {
      tile[i].store(sums[std::min(top + (i / width), rows.count - 1)] + first_column + (i % width * lanes));
    }
  }
}

template <class T, class Sum>
void multiply_tiles(Rows<const T> rows, const PackedMatrix<T>& matrix, Depths depths, Rows<Sum> sums) {
  const std::int64_t end = matrix.padded_columns();
  std::int64_t column = 0;
  if (rows.count == 1) {
    for (; column + (4 * lanes) <= end; column += 4 * lanes) multiply_columns<1, 4>(rows, matrix, column, depths, sums);
    for (; column < end; column += lanes) multiply_columns<1, 1>(rows, matrix, column, depths, sums);
    return;
  }
  for (; column + (2 * lanes) <= end; column += 2 * lanes) {
    multiply_columns<product_tile_rows, 2>(rows, matrix, column, depths, sums);
  }
  if (column < end) multiply_columns<product_tile_rows, 1>(rows, matrix, column, depths, sums);
}

/// Keeps eight partial sums whatever the width of a vector, so that the order of adding is the same on every CPU.
void dot_each_column(const float* row, Rows<const float> columns, float* sums) {
  const Floats d;
  const hn::CappedTag<float, 1> one;
  const std::int64_t depth = columns.stride;
  for (std::int64_t column = 0; column < columns.count; ++column) {
    const float* const weights = columns[column];
    hn::Vec<Floats> running[8 / lanes];
    for (auto& some : running) some = hn::Zero(d);
    std::int64_t k = 0;
    while (k + 8 <= depth) {
      for (auto& some : running) {
        some = hn::MulAdd(hn::LoadU(d, row + k), hn::LoadU(d, weights + k), some);
        k += lanes;
      }
    }
    float parts[8];
    for (int i = 0; i < 8 / lanes; ++i) hn::StoreU(running[i], d, parts + (i * lanes));
    auto sum =
        hn::Set(one, ((parts[0] + parts[4]) + (parts[1] + parts[5])) + ((parts[2] + parts[6]) + (parts[3] + parts[7])));
    for (; k < depth; ++k) sum = hn::MulAdd(hn::Set(one, row[k]), hn::Set(one, weights[k]), sum);
    sums[column] = hn::GetLane(sum);
  }
}

}  // namespace
}  // namespace tflpipe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tflpipe {
namespace {

constexpr int panel_width = PackedMatrix<float>::panel_width;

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
  for (int i = 0; i < 4; ++i) std::memcpy(target + (i * panel_width * PackedMatrix<T>::step), &out[i], sizeof(Steps));
}

/// `values` fills whole vectors, as a panel does.
std::int32_t largest_magnitude(std::span<const std::int16_t> values) {
  using Shorts [[gnu::vector_size(panel_width * sizeof(std::int16_t))]] = std::int16_t;
  Shorts low = {};
  Shorts high = {};
  for (std::size_t first = 0; first < values.size(); first += panel_width) {
    Shorts some;
    std::memcpy(&some, &values[first], sizeof some);
    low = some < low ? some : low;
    high = some > high ? some : high;
  }
  std::int32_t largest = 0;
  for (int lane = 0; lane < panel_width; ++lane) largest = std::max({largest, -low[lane], +high[lane]});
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
  TFLPIPE_DISPATCH(multiply_tiles(rows, matrix, {0, matrix.depth()}, sums));
}

void multiply(Rows<const std::int16_t> rows, const PackedMatrix<std::int16_t>& matrix, Rows<std::int32_t> sums) {
  TFLPIPE_DISPATCH(multiply_tiles(rows, matrix, {0, matrix.depth()}, sums));
}

void multiply(Rows<const std::int16_t> rows, const PackedMatrix<std::int16_t>& matrix, Rows<std::int64_t> sums) {
  // 256 * 255 * 2^15 is under 2^31, so that so many products cannot overflow. Weights of over 8 bits leave too few for
  // vectors to pay.
  constexpr std::int64_t safe_depth = 256;
  if (matrix.largest() > 255) return multiply_one_by_one(rows, matrix, sums);
  const std::int64_t width = matrix.padded_columns();
  const Scratch<std::int32_t> memory = scratch<std::int32_t>(rows.count * width);
  const Rows<std::int32_t> part{memory.get(), rows.count, width};
  for (std::int64_t row = 0; row < rows.count; ++row) std::fill_n(sums[row], width, 0);
  for (std::int64_t k = 0; k < matrix.depth(); k += safe_depth) {
    TFLPIPE_DISPATCH(multiply_tiles(rows, matrix, {k, std::min(k + safe_depth, matrix.depth())}, part));
    for (std::int64_t row = 0; row < rows.count; ++row) {
      std::transform(part[row], part[row] + width, sums[row], sums[row], std::plus<>());
    }
  }
}

void multiply_unpacked(const float* row, Rows<const float> columns, float* sums) {
  TFLPIPE_DISPATCH(dot_each_column(row, columns, sums));
}

std::int64_t rows_per_block(std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  // As floats, three quarters of a first-level cache of 32 KiB. Fewer than four tiles would reread the weights too
  // often.
  constexpr std::int64_t cached_elements = 6144;
  const std::int64_t tiles = std::max<std::int64_t>(cached_elements / product_tile_rows / (depth + columns + 1), 4);
  return std::clamp<std::int64_t>(rows, 1, tiles * product_tile_rows);
}

}  // namespace tflpipe
#endif
