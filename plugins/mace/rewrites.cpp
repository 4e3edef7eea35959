#include "rewrites.h"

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
  };
}

}  // namespace tflpipe::mace
