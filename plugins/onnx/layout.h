#pragma once

// A tensor's layout is the order in which its ONNX value holds its axes: axis i of the value is axis layout[i] of the
// tensor. Operators pass layouts on where they can, so a Transpose appears only where one needs another.

#include <functional>
#include <optional>

#include "network.h"
#include "tflpipe/graph.h"

namespace tflpipe::onnx {

using Layout = Permutation;

inline Layout nchw() { return {0, 3, 1, 2}; }
inline Layout natural(const Shape& shape) { return Layout::identity(shape.rank()); }

/// Where the value holds one of the tensor's axes, which may count from the end.
int position_of(std::int64_t axis, const Layout& layout);
Ints positions_of(const Ints& axes, const Layout& layout);

/// Whether both put the elements in one order, so that a reshape turns one into the other.
bool same_order(const Shape& shape, const Layout& a, const Layout& b);

/// What is left when some axes of the tensor go.
Layout without_axes(const Layout& layout, const Ints& axes);

/// The sizes for a Reshape to this shape, if at most one of them is unknown.
std::optional<Ints> reshape_sizes(const Shape& shape);

/// The layout in which a reshape's result has its elements in the order that the source has them in, if there is one.
/// There is if the axes that the reshape merges lie side by side in the source's layout.
std::optional<Layout> layout_after_reshape(const Shape& source, const Layout& layout, const Shape& result);

/// Whether such an operator is near that reads this tensor of rank 4, or one that takes its layout from it.
bool reaches(Tensor tensor, const std::function<bool(Op)>& is_goal);
bool feeds_convolution(Tensor tensor);

}  // namespace tflpipe::onnx
