#pragma once

// Quantised arithmetic, a block of elements at a time. Each stage is a plain loop over int32 that compilers vectorise,
// and only the first and last know the tensors' types.

#include <algorithm>
#include <array>

#include "kernels/output_stage.h"
#include "ops/resolved/elementwise.h"
#include "ops/tensor/operands.h"

namespace tflpipe::tensor_ops {

using Steps = std::span<std::int32_t>;
/// 4 KiB, so that the blocks of two operands stay in the first-level cache from stage to stage.
using StepBlock = std::array<std::int32_t, 1024>;

/// The elements from `first` on, less the zero point. The array is int8, uint8, int16 or int32.
void load_steps(const Array& array, std::size_t first, std::int32_t zero_point, Steps steps);
void store_steps(Steps steps, ResolvedOutput output, Array& array, std::size_t first);

/// Calls `visit(first, count)` for each block of `size` elements.
template <class Visit>
void for_each_block(std::size_t size, Visit visit) {
  constexpr std::size_t length = std::tuple_size_v<StepBlock>;
  for (std::size_t first = 0; first < size; first += length) visit(first, std::min(length, size - first));
}

inline std::int32_t zero_point_of(Tensor tensor) {
  return static_cast<std::int32_t>(tensor.quantization().zero_point());
}
inline float scale_of(Tensor tensor) { return tensor.quantization().scale(); }

}  // namespace tflpipe::tensor_ops
