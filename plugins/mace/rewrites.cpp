#include "rewrites.h"

#include <algorithm>

#include "tflpipe/facts.h"

namespace tflpipe::mace {
namespace {

bool is_fixed_float(Tensor tensor) {
  return tensor.dtype() == DType::Float32 && tensor.shape().is_static() && tensor.shape().element_count() > 0;
}

Outcome pad_to_concatenation(Op pad, Rewriter& rewriter) {
  Tensor x = pad.input(0);
  const auto amounts = constant_ints(pad.input(1));
  const auto value = pad.input(2) ? uniform_value(pad.input(2)) : 0.0F;
  if (!is_fixed_float(x) || !amounts || !value) return no_match();

  for (int axis = x.shape().rank() - 1; axis >= 0; --axis) {
    std::vector parts{x};
    for (const int side : {0, 1}) {
      const Shape border = x.shape().with(axis, (*amounts)[(2 * axis) + side]);
      if (border[axis] == 0) continue;
      parts.insert(side == 0 ? parts.begin() : parts.end(),
                   rewriter.floats(border, std::vector(border.element_count(), *value)));
    }
    x = rewriter.concatenate(parts, axis);
  }
  return rewriter.replace(pad, x);
}

// Each pixel is joined to copies of itself along the channels, then each row along the columns.
Outcome resize_to_concatenation(Op resize, Rewriter& rewriter) {
  const Tensor x = resize.input(0);
  if (!is_fixed_float(x) || !is_fixed_float(resize.output())) return no_match();
  const Shape& from = x.shape();
  const Shape to = resize.output().shape();
  const std::int64_t down = to[1] / from[1];
  const std::int64_t across = to[2] / from[2];
  if (resize.get(attr::align_corners) || down * from[1] != to[1] || across * from[2] != to[2]) {
    return decline("it does not repeat each pixel a whole number of times");
  }
  const Tensor rows = rewriter.reshape(rewriter.concatenate(std::vector(across, x), 3), from.with(2, to[2]));
  return rewriter.replace(resize, rewriter.reshape(rewriter.concatenate(std::vector(down, rows), 2), to));
}

// Seen as an image [before, axis, after], a slice is a depthwise convolution along the axis. Its window is as wide as
// leaves room for `range.count` steps, and its filter has a single 1, at `range.begin`.
Tensor pick(const Builder& builder, Tensor x, int axis, const SliceRange& range) {
  const Shape& shape = x.shape();
  if (range.count == shape[axis]) return x;
  std::int64_t after = 1;
  for (int later = axis + 1; later < shape.rank(); ++later) after *= shape[later];
  const Shape result = shape.with(axis, range.count);
  const Shape image{1, shape.element_count() / shape[axis] / after, shape[axis], after};

  const std::int64_t taps = shape[axis] - ((range.count - 1) * range.stride);
  std::vector<float> filter(taps * after);
  std::fill_n(filter.begin() + (range.begin * after), after, 1);
  const Attributes window = Attributes()
                                .set(attr::padding, Padding::Valid)
                                .set(attr::stride_w, static_cast<int>(range.stride))
                                .set(attr::depth_multiplier, 1);
  const std::vector inputs{builder.reshape(x, image), builder.floats({1, 1, taps, after}, filter),
                           builder.constant(Array::zeros(DType::Float32, {after}))};
  return builder.reshape(builder.op(OpCode::DepthwiseConv2D, inputs, window), result);
}

// The runtime's own StridedSlice moves its output pointer, and so writes out of bounds on the second call.
Outcome slice_to_convolution(Op slice, Rewriter& rewriter) {
  Tensor x = slice.input(0);
  const auto ranges = slice_ranges(slice);
  if (!is_fixed_float(x) || !ranges) return no_match();
  for (int axis = 0; axis < std::ssize(*ranges); ++axis) {
    const SliceRange& range = (*ranges)[axis];
    if (range.stride < 0 || range.count == 0) return decline("it is empty or runs backwards");
    x = pick(rewriter, x, axis, range);
  }
  return rewriter.replace(slice, rewriter.reshape(x, slice.output().shape()));
}

}  // namespace

std::vector<Rewrite> lowering_rewrites() {
  return {
      {"resize-to-concatenation",
       "A nearest-neighbour resize by whole factors becomes concatenations",
       {OpCode::ResizeNearestNeighbor},
       resize_to_concatenation},
      {"pad-to-concatenation",
       "Padding becomes a concatenation with constants",
       {OpCode::Pad, OpCode::PadV2},
       pad_to_concatenation},
      {"slice-to-convolution",
       "A slice becomes depthwise convolutions that pick its entries",
       {OpCode::Slice, OpCode::StridedSlice},
       slice_to_convolution},
  };
}

}  // namespace tflpipe::mace
