#include "targets/cmsis_nn_faults.h"

#include <algorithm>

#include "targets/operands.h"
#include "tflpipe/facts.h"

namespace tflpipe::targets {

// CMSIS-NN runs this as a convolution, and asserts that the number of its scratch buffer is at least 4.
bool has_stacked_rows(Op op) {
  const Tensor weights = op.is(OpCode::FullyConnected) ? op.input(1) : Tensor();
  return weights && weights.shape().rank() > 0 && weights.shape()[-1] % 4 == 0 &&
         !weights.quantization().is_per_axis() && op.output().shape().rank() > 2;
}

// With few channels or a long stride, CMSIS-NN sums into a ring of rows, and writes out `stride` rows for each row of
// the input. It sizes the ring's rows with the vertical stride.
bool has_uneven_scatter(Op op) {
  const auto window = op.is(OpCode::TransposeConv) && op.input(2) ? window_of(op) : std::nullopt;
  if (!window || op.input(2).shape().rank() != 4 || op.output().shape().rank() != 4) return false;
  const Shape& input = op.input(2).shape();
  const Shape& result = op.output().shape();
  const auto& [height, width] = *window;
  if (height.stride < 1 || (height.stride <= 2 && width.stride <= 2 && input[3] > 16)) return false;
  const auto is_covered = [&](const Window& along, int axis) {
    const std::int64_t reached = ((input[axis] - 1) * along.stride) + std::max(along.size, along.stride);
    return along.pad_before(result[axis]) + result[axis] <= reached;
  };
  const std::int64_t top = height.pad_before(result[1]);
  const std::int64_t rows = input[1] * height.stride;
  const bool is_even = top % height.stride == 0 && top <= rows && rows <= top + result[1] && is_covered(height, 1) &&
                       is_covered(width, 2) && width.stride <= std::max(width.size, height.stride);
  return !is_even;
}

// Helium has a kernel for a convolution along a single row. It takes every cell to be read, and the first window that
// passes the end to do so by one cell.
bool has_uneven_row(Op op) {
  const auto window = is_convolution(op) && op.input(0) ? window_of(op) : std::nullopt;
  if (!window || op.input(0).shape().rank() != 4 || op.output().shape().rank() != 4) return false;
  const Shape& input = op.input(0).shape();
  const auto& [height, width] = *window;
  const bool is_one_group = op.is(OpCode::Conv2D) ? group_count(op) == 1 : input[3] == 1;
  if (input[1] != 1 || height.size != 1 || width.dilation != 1 || (width.size == 1 && height.dilation == 1) ||
      width.stride * input[3] % 4 != 0 || !is_one_group) {
    return false;
  }
  const std::int64_t padding = ((op.output().shape()[2] - 1) * width.stride) + width.size - input[2];
  const bool pads_evenly = padding > 0 && (width.stride == 1 || padding <= 2) && input[2] >= width.size &&
                           op.input(1).dtype() != DType::Int4;
  return padding != 0 && !pads_evenly;
}

}  // namespace tflpipe::targets
