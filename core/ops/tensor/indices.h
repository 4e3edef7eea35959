#pragma once

// Index tuples, as in GATHER_ND and SCATTER_ND: the last axis of `indices` holds positions along the leading axes of
// the data, and each tuple addresses one row of all that follows those.

#include "ops/tensor/operands.h"

namespace tflpipe::tensor_ops {

/// The shape of all addressed rows together.
inline Shape addressed_shape(const Shape& data, const Shape& indices) {
  return indices.without(-1) + axes_between(data, static_cast<int>(indices[-1]), data.rank());
}

/// Throws ModelError for a position out of range.
inline Ints addressed_rows(const Shape& data, const Array& indices) {
  const Ints positions = integers(indices);
  const Ints sizes = axes_between(data, 0, static_cast<int>(indices.shape()[-1])).sizes();
  Ints rows(indices.shape().without(-1).element_count());
  auto position = positions.begin();
  for (std::int64_t& row : rows) {
    for (const std::int64_t size : sizes) row = (row * size) + checked_index(*position++, size);
  }
  return rows;
}

}  // namespace tflpipe::tensor_ops
