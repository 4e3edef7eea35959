#pragma once

#include <optional>

#include "tflpipe/shape.h"

namespace tflpipe::metadata {

/// Where a tensor that is shaped like a picture has its grey, RGB or RGBA channels: -1, or else -3.
inline std::optional<int> picture_channel_axis(const Shape& shape) {
  if (shape.rank() < 3) return std::nullopt;
  for (const int axis : {-1, -3}) {
    if (shape[axis] == 1 || shape[axis] == 3 || shape[axis] == 4) return axis;
  }
  return std::nullopt;
}

}  // namespace tflpipe::metadata
