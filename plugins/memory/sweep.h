#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tflpipe/facts.h"

namespace tflpipe::memory {

/// How an operator moves over an NHWC image. Along each axis, output cell `i` reads `window.extent()` input cells from
/// `i * window.stride - pad` on. The reference kernels write pixel after pixel, in the order of memory.
struct Sweep {
  struct Axis {
    std::int64_t input = 1;
    std::int64_t output = 1;
    Window window{};
    std::int64_t pad = 0;

    std::int64_t first_tap(std::int64_t cell) const { return (cell * window.stride) - pad; }
  };
  /// Rows, then columns.
  std::array<Axis, 2> axes;
  std::int64_t input_pixel_bytes = 0;
  std::int64_t output_pixel_bytes = 0;

  /// How far below the input the output must start, so that no write lands on input that is still to be read.
  std::int64_t lead() const;
};

/// For a convolution, a pool, or a PAD of rows, columns and channels by constant amounts.
std::optional<Sweep> sweep_of(Op op);

}  // namespace tflpipe::memory
