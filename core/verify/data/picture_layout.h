#pragma once

#include <optional>

#include "tflpipe/type.h"

namespace tflpipe::data {

/// How an input holds a picture, or a batch of them.
struct PictureLayout {
  int height = 0;
  int width = 0;
  int channels = 1;
  bool channels_first = false;
};

/// Nothing unless the shape is [H,W,C] or [C,H,W], perhaps behind a batch axis, with 1, 3 or 4 channels.
std::optional<PictureLayout> picture_layout(const Shape& shape);

}  // namespace tflpipe::data
