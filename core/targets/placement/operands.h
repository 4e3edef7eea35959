#pragma once

// Questions about operands that have an answer even in a malformed model, whose arena must still be reported.

#include <algorithm>
#include <cstdint>

#include "tflpipe/graph.h"

namespace tflpipe::placement {

/// Far beyond any arena, yet millions of such sizes add up without overflow.
inline constexpr std::int64_t largest_size = std::int64_t{1} << 40;

inline bool has_type(Tensor tensor, DType dtype) { return tensor && tensor.dtype() == dtype; }
inline int rank_of(Tensor tensor) { return tensor ? tensor.shape().rank() : 0; }

inline std::int64_t elements(Tensor tensor) {
  return tensor ? std::min(tensor.shape().element_count(), largest_size) : 0;
}

/// 0 if there is no such axis.
inline std::int64_t extent(Tensor tensor, int axis) {
  return axis >= -rank_of(tensor) && axis < rank_of(tensor) ? tensor.shape()[axis] : 0;
}

/// Saturates at `largest_size`.
inline std::int64_t product(std::initializer_list<std::int64_t> factors) {
  double result = 1;
  for (const std::int64_t factor : factors) result *= static_cast<double>(std::max<std::int64_t>(factor, 0));
  return static_cast<std::int64_t>(std::min<double>(result, largest_size));
}

inline std::int64_t round_up(std::int64_t size, std::int64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace tflpipe::placement
