#pragma once

// Small likenesses of tensors for the report, each of a bounded size. A view is a map with one key, which says its
// kind. Places count from the top left, in thousandths of the picture or the plot. Arrays are float32.

#include <cstdint>
#include <span>

#include "tflpipe/array.h"
#include "tflpipe/value.h"

namespace tflpipe::metrics {

struct Point {
  float x = 0;
  float y = 0;
};

struct Box {
  Point low{};
  Point high{};
  float score = 0;
  std::int64_t kind = 0;
};

/// `picture`, with the range of `scale` from black to white; null unless the shape is a picture's.
Value picture_view(const Array& values, const Array& scale, bool is_bgr = false);
/// `picture`, with a colour for each class of the first `height` x `width` pixels.
Value mask_view(std::span<const int> classes, std::int64_t height, std::int64_t width);
/// `boxes` and `marks`, from shares of the picture.
Value boxes_view(std::span<const Box> boxes);
Value marks_view(std::span<const Point> marks);
/// `classes`: the best few of the first row.
Value classes_view(const Array& scores);
/// `curve`. Of a long array it shows, for each stretch, the element in which `expected` and `actual` differ most.
Value curve_view(const Array& values, const Array& expected, const Array& actual);

}  // namespace tflpipe::metrics
