#include "ops/network/windows.h"

#include "ops/resolved/layers.h"

namespace tflpipe::network {
namespace {

AxisSliding slide(const Window& window, std::int64_t cells, std::int64_t places) {
  return {window.size, window.stride, window.dilation, cells, places, window.pad_before(cells)};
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

std::vector<Window> spatial_windows(Op op) {
  if (const auto window = window_of(op)) return {window->height, window->width};
  const Windows windows = sized(windows_of(op), op.input(1).shape());
  return {windows.begin(), windows.end()};
}

Shape shape_of_places(const Windows& windows, const Shape& image, Dim channels) {
  std::vector<Dim> dims = image.dims();
  for (int axis = 1; axis + 1 < image.rank(); ++axis) {
    dims[axis] = windows[axis + 4 - image.rank()].output_size(dims[axis]);
  }
  dims.back() = channels;
  return Shape(std::move(dims));
}

Sliding sliding_over(const Windows& windows, const Shape& image, const Shape& places) {
  return {image.rank() == 5 ? slide(windows[0], image[1], places[1]) : AxisSliding{},
          slide(windows[1], image[-3], places[-3]), slide(windows[2], image[-2], places[-2])};
}

}  // namespace tflpipe::network

namespace tflpipe {

Sliding resolve_sliding(Op op) {
  const std::optional<WeightLayout> layout = weight_layout(op.code());
  network::Windows windows = network::windows_of(op);
  if (layout) windows = network::sized(windows, op.input(layout->weights).shape());
  const Shape& data = op.input(layout ? layout->data : 0).shape();
  const Shape& result = op.output().shape();
  const bool is_transposed = layout && layout->data != 0;
  return is_transposed ? network::sliding_over(windows, result, data) : network::sliding_over(windows, data, result);
}

}  // namespace tflpipe
