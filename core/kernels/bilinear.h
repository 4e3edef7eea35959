#pragma once

#include <cstdint>
#include <span>

namespace tflpipe {

/// The unit of the int8 and int16 kernels' positions.
inline constexpr std::int64_t bilinear_unit = 1024;

/// The two cells that an output cell lies between, and its distance from the first.
template <class Weight>
struct BetweenCells {
  std::int64_t low;
  std::int64_t high;
  Weight offset;
};

/// One row of a resized image, `down` from the row `top` towards `bottom`. As in the runtimes, `Weight` is float for
/// float and uint8, int32 for int8, and int64 for int16.
template <class T, class Weight>
void blend_row(const T* top, const T* bottom, Weight down, std::span<const BetweenCells<Weight>> columns,
               std::int64_t channels, T* target);

}  // namespace tflpipe
