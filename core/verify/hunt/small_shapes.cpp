#include "verify/hunt/small_shapes.h"

#include <algorithm>

#include "tflpipe/facts.h"

namespace tflpipe::hunt {

void SmallShapes::keep_sizes_of(Op op, Tensor constant) {
  const auto is_it = [&](int index) { return op.input(index) == constant; };
  if (std::ranges::none_of(data_inputs(op), is_it)) return;
  for (const Dim dim : constant.shape().dims()) kept_.insert(dim.size);
  // Groups and multipliers give the input a count of channels that the weights lack.
  if (const auto layout = weight_layout(op.code()); layout && op.input(layout->data).shape().rank() > 0)
    kept_.insert(op.input(layout->data).shape()[-1]);
}

Shape SmallShapes::of(const Shape& shape, std::int64_t size, bool keeps_parity) const {
  std::vector<std::int64_t> sizes = shape.sizes();
  for (std::int64_t& each : sizes) {
    if (!kept_.contains(each)) each = std::min(each, size + (keeps_parity ? each % 2 : 0));
  }
  return Shape::of(sizes);
}

}  // namespace tflpipe::hunt
