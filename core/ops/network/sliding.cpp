#include "ops/network/sliding.h"

namespace tflpipe::network {
namespace {

Slide slide(const Window& window, std::int64_t cells, std::int64_t places) {
  return {window, cells, places, window.pad_before(cells)};
}

}  // namespace

Windows windows_of(Op op) {
  const Padding padding = op.get(attr::padding);
  Window depth;
  if (op.is_any({OpCode::Conv3D, OpCode::Conv3DTranspose})) {
    depth = {1, op.get(attr::stride_d), op.get(attr::dilation_d), padding};
  }
  return {depth, Window{op.get(attr::filter_height), op.get(attr::stride_h), op.get(attr::dilation_h), padding},
          Window{op.get(attr::filter_width), op.get(attr::stride_w), op.get(attr::dilation_w), padding}};
}

Windows sized(Windows windows, const Shape& weights) {
  if (weights.rank() == 5) windows[0].size = weights[0];
  windows[1].size = weights[1];
  windows[2].size = weights[2];
  return windows;
}

Shape shape_of_places(const Windows& windows, const Shape& image, Dim channels) {
  std::vector<Dim> dims = image.dims();
  for (int axis = 1; axis + 1 < image.rank(); ++axis) {
    dims[axis] = windows[axis + 4 - image.rank()].output_size(dims[axis]);
  }
  dims.back() = channels;
  return Shape(std::move(dims));
}

Sliding::Sliding(const Windows& windows, const Shape& image, const Shape& places)
    : height(slide(windows[1], image[-3], places[-3])), width(slide(windows[2], image[-2], places[-2])) {
  if (image.rank() == 5) depth = slide(windows[0], image[1], places[1]);
}

}  // namespace tflpipe::network
