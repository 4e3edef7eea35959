#pragma once

// The places that the rows of a detector's head stand for.

#include <cstdint>
#include <string>
#include <vector>

#include "verify/data/picture_layout.h"

namespace tflpipe::metrics {

/// A centre and a size, as shares of the picture.
struct Anchor {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;
};

/// The cells of a grid such as `8x2+16x6`: two anchors a cell at stride 8, then six at stride 16. Throws UsageError.
std::vector<Anchor> grid_anchors(const std::string& grid, const data::PictureLayout& picture);

/// The six levels of TensorFlow's SSD MobileNets, with scales from 0.2 to 0.95.
std::vector<Anchor> ssd_anchors(const data::PictureLayout& picture);

}  // namespace tflpipe::metrics
