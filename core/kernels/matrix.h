#pragma once

// The matrix product under every convolution, dense and recurrent layer.
//
// Weights are packed once into panels of eight columns, and a tile of sums stays in registers along the whole depth.
// Each sum is added up in the order of depth, so it depends neither on its place in the matrix nor on the matrix's
// size.

#include <cstdint>
#include <memory>
#include <type_traits>

namespace tflpipe {

/// What is multiplied to give a `Sum`: integers of any type are widened to int16, less their zero point.
template <class Sum>
using Factor = std::conditional_t<std::is_same_v<Sum, float>, float, std::int16_t>;

template <class T>
using Scratch = std::unique_ptr<T[]>;

/// Uninitialised, with one element to spare, which an int16 product of odd depth reads and ignores.
template <class T>
Scratch<T> scratch(std::int64_t count) {
  return std::make_unique_for_overwrite<T[]>(count + 1);
}

/// A matrix that lies in someone else's memory, with `stride` elements from each row to the next.
template <class T>
struct Rows {
  T* data;
  std::int64_t count;
  std::int64_t stride;

  T* operator[](std::int64_t row) const { return data + (row * stride); }
};

/// Six rows by two vectors of sums, with their operands, fill AVX2's sixteen registers.
inline constexpr int product_tile_rows = 6;

/// The right-hand side of a product. `T` is float or int16.
template <class T>
class PackedMatrix {
 public:
  static constexpr int panel_width = 8;
  /// Integers are multiplied and added in pairs.
  static constexpr int step = std::is_same_v<T, float> ? 1 : 2;

  /// Each of `columns` holds the `depth` weights of one column of the result.
  PackedMatrix(Rows<const T> columns, std::int64_t depth);

  std::int64_t columns() const { return columns_; }
  std::int64_t depth() const { return depth_; }
  std::int64_t panel_count() const { return (columns_ + panel_width - 1) / panel_width; }
  std::int64_t panel_size() const { return (depth_ + step - 1) / step * step * panel_width; }
  /// A product writes whole panels, so a row of sums needs this much room.
  std::int64_t padded_columns() const { return panel_count() * panel_width; }
  /// The largest magnitude among integer weights.
  std::int32_t largest() const { return largest_; }
  /// The first step of a column. Those of its panel's later columns follow, and then the next step.
  const T* start_of(std::int64_t column) const { return weights_.get() + offset(column, 0); }
  T at(std::int64_t column, std::int64_t k) const { return weights_[offset(column, k)]; }

 private:
  std::size_t offset(std::size_t column, std::size_t k) const {
    return (column / panel_width * panel_size()) + (((k / step * panel_width) + (column % panel_width)) * step) +
           (k % step);
  }

  std::int64_t columns_;
  std::int64_t depth_;
  Scratch<T> weights_;
  std::int32_t largest_ = 0;
};

/// Sets each row of `sums` to the product of that row of `rows` with `matrix`.
void multiply(Rows<const float> rows, const PackedMatrix<float>& matrix, Rows<float> sums);
/// Sums wrap around, as the runtimes' do.
void multiply(Rows<const std::int16_t> rows, const PackedMatrix<std::int16_t>& matrix, Rows<std::int32_t> sums);
void multiply(Rows<const std::int16_t> rows, const PackedMatrix<std::int16_t>& matrix, Rows<std::int64_t> sums);

/// One row by weights as they are stored, where a packed copy would cost more than it saves.
void multiply_unpacked(const float* row, Rows<const float> columns, float* sums);

/// How many rows to multiply at once, so that they and their sums stay in the cache.
std::int64_t rows_per_block(std::int64_t rows, std::int64_t depth, std::int64_t columns);

}  // namespace tflpipe
