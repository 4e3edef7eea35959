#include "verify/data/picture_layout.h"

namespace tflpipe::data {

std::optional<PictureLayout> picture_layout(const Shape& shape) {
  if (!shape.has_rank() || (shape.rank() != 3 && shape.rank() != 4)) return std::nullopt;
  const auto holds_channels = [&](int axis) { return shape[axis] == 1 || shape[axis] == 3 || shape[axis] == 4; };
  const auto size = [&](int axis) { return static_cast<int>(shape[axis]); };
  const auto is_side = [&](int axis) { return shape[axis] > 1 || shape.dim(axis).dynamic; };
  if (holds_channels(-1) && is_side(-3) && is_side(-2)) return PictureLayout{size(-3), size(-2), size(-1), false};
  if (holds_channels(-3) && is_side(-2) && is_side(-1)) return PictureLayout{size(-2), size(-1), size(-3), true};
  return std::nullopt;
}

}  // namespace tflpipe::data
