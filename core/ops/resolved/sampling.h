#pragma once

// Where RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR look for each cell of their output.

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/bilinear.h"
#include "tflpipe/graph.h"

namespace tflpipe {

/// How the cells of the output map onto the input, along one axis.
struct Sampling {
  bool align_corners;
  bool half_pixel_centers;
  std::int64_t from = 0;
  std::int64_t to = 0;

  static Sampling of(Op op) { return {op.get(attr::align_corners), op.get(attr::half_pixel_centers)}; }
  Sampling along(int axis, const Shape& input, const Shape& output) const {
    return {align_corners, half_pixel_centers, input[axis], output[axis]};
  }
  int corners() const { return align_corners && to > 1 ? 1 : 0; }
  float scale() const { return static_cast<float>(from - corners()) / static_cast<float>(to - corners()); }
  std::int64_t inside(std::int64_t cell) const { return std::clamp<std::int64_t>(cell, 0, from - 1); }

  std::vector<std::int64_t> nearest() const {
    std::vector<std::int64_t> cells(to);
    for (std::int64_t i = 0; i < to; ++i) {
      const float position = (static_cast<float>(i) + (half_pixel_centers ? 0.5F : 0.0F)) * scale();
      cells[i] = inside(static_cast<std::int64_t>(align_corners ? std::round(position) : std::floor(position)));
    }
    return cells;
  }

  template <class Weight>
  BetweenCells<Weight> between(std::int64_t i) const {
    if constexpr (std::is_same_v<Weight, float>) {
      const auto index = static_cast<float>(i);
      const float position = half_pixel_centers ? ((index + 0.5F) * scale()) - 0.5F : index * scale();
      const std::int64_t low = inside(static_cast<std::int64_t>(std::floor(position)));
      return {low, inside(static_cast<std::int64_t>(std::ceil(position))), position - static_cast<float>(low)};
    } else {
      const std::int64_t step = ((bilinear_unit * (from - corners())) + ((to - corners()) / 2)) / (to - corners());
      const std::int64_t position = (i * step) + (half_pixel_centers ? (step / 2) - (bilinear_unit / 2) : 0);
      const std::int64_t low = inside(position / bilinear_unit);
      return {low, inside((position + bilinear_unit - 1) / bilinear_unit),
              static_cast<Weight>(position - (low * bilinear_unit))};
    }
  }
};

}  // namespace tflpipe
