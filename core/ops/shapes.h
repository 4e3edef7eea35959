#pragma once

// Arithmetic on shapes and orders of axes that kernels, lowerings and passes share.

#include <numeric>

#include "tflpipe/shape.h"

namespace tflpipe {

/// The product of the sizes from axis `first` up to, but not including, `last`. Those of an empty tensor may wrap
/// around.
inline std::int64_t volume(const Shape& shape, int first, int last) {
  std::uint64_t product = 1;
  for (int axis = first; axis < last; ++axis) product *= shape[axis];
  return static_cast<std::int64_t>(product);
}

/// As RESHAPE and SLICE take them, with -1 for each dynamic one.
inline std::vector<std::int64_t> open_sizes(const Shape& shape) {
  std::vector<std::int64_t> sizes;
  for (const Dim dim : shape.dims()) sizes.push_back(dim.dynamic ? -1 : dim.size);
  return sizes;
}

/// Transposes each matrix of a batch.
inline Permutation swapping_last_two(int rank) {
  std::vector<std::int64_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes.at(rank - 2), axes.back());
  return Permutation::of(axes).value();
}

}  // namespace tflpipe
