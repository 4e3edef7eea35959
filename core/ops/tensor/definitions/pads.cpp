// Operators that put a tensor's elements in a larger one, and fill the rest.

#include <algorithm>

#include "ops/conditions.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

using Range = StridedView::Range;

/// Cells before and after along each of a tensor's axes.
struct Margins {
  Ints cells;

  /// `operand` has a pair for each of `count` axes from `first`; the tensor's other axes get none.
  Margins(const Array& operand, int rank, int first, int count) : cells(2 * static_cast<std::size_t>(rank)) {
    const Ints given = integers(operand, 2 * static_cast<std::int64_t>(count), "the list of margins");
    if (std::ranges::any_of(given, [](std::int64_t size) { return size < 0; })) reject("a margin is negative");
    std::ranges::copy(given, cells.begin() + (2 * static_cast<std::ptrdiff_t>(first)));
  }
  Margins(const Array& operand, int rank) : Margins(operand, rank, 0, rank) {}

  std::int64_t before(std::size_t axis) const { return cells[2 * axis]; }
  std::int64_t after(std::size_t axis) const { return cells[(2 * axis) + 1]; }

  /// With the margins added, or for a `sign` of -1 taken off.
  Shape applied(const Shape& shape, int sign = 1) const {
    std::vector<Dim> dims = shape.dims();
    for (int axis = 0; axis < shape.rank(); ++axis) dims[axis].size += sign * (before(axis) + after(axis));
    return Shape(std::move(dims));
  }
  /// What they leave of an array.
  StridedView inside(const Array& padded) const {
    StridedView view = view_of(padded);
    for (int axis = 0; axis < padded.shape().rank(); ++axis) {
      view = std::move(view).sliced(axis, {before(axis), padded.shape()[axis] - before(axis) - after(axis)});
    }
    return view;
  }
};

/// `value` is the input that holds what to pad with, or `Copy::real_zero`.
Copies pad_with(int value, const Array& input, const Margins& margins, const Array& result) {
  Copies copies;
  // Each axis fills its two slabs, less what the axes before it have filled.
  StridedView rest = view_of(result);
  for (int axis = 0; axis < input.shape().rank(); ++axis) {
    const std::int64_t before = margins.before(axis);
    const std::int64_t size = input.shape()[axis];
    for (const Range range : {Range{0, before}, Range{before + size, margins.after(axis)}}) {
      if (range.count == 0) continue;
      const StridedView slab = StridedView(rest).sliced(axis, range);
      copies.push_back({value, StridedView{}.broadcast_to(slab.sizes), slab});
    }
    rest = std::move(rest).sliced(axis, {before, size});
  }
  copies.push_back({0, view_of(input), rest});
  return copies;
}

Shape pad_shape(const ShapeQuery& query) {
  return Margins(query.values[1], query.shapes[0].rank()).applied(query.shapes[0]);
}

Copies pad(Op op, Inputs in, Inputs out) {
  if (op.input(2) && in[2].size() != 1) reject("the value to pad with has {} elements", in[2].size());
  return pad_with(op.input(2) ? 2 : Copy::real_zero, in[0], Margins(in[1], in[0].shape().rank()), out[0]);
}

Copies mirror_pad(Op op, Inputs in, Inputs out) {
  const Shape& shape = in[0].shape();
  const Margins margins(in[1], shape.rank());
  const int skipped = op.get(attr::mode) == MirrorMode::Reflect ? 1 : 0;
  Copies copies{{0, view_of(in[0]), margins.inside(out[0])}};

  // Each axis mirrors all that is filled so far, so the corners follow.
  StridedView filled = margins.inside(out[0]);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t size = shape[axis];
    const std::int64_t before = margins.before(axis);
    const std::int64_t after = margins.after(axis);
    if (std::max(before, after) > std::max<std::int64_t>(size - skipped, 0)) {
      reject("axis {} of {} is too short to mirror so far", axis, to_string(shape));
    }
    const auto part = [&](Range range) { return StridedView(filled).sliced(axis, range); };
    copies.push_back({Copy::own_output, part({skipped, before}), part({-1, before, -1})});
    copies.push_back({Copy::own_output, part({size - 1 - skipped, after, -1}), part({size, after})});
    filled = part({-before, before + size + after});
  }
  return copies;
}

/// The block sizes of the axes after the first, and the padding or cropping of those.
struct Blocks {
  Shape sizes;
  Margins margins;

  Blocks(const Shape& input, Inputs operands)
      : sizes(checked_sizes(input, operands[1])), margins(operands[2], input.rank(), 1, sizes.rank()) {}

  static Shape checked_sizes(const Shape& input, const Array& operand) {
    Shape sizes = Shape::of(integers(operand));
    if (sizes.rank() >= input.rank() || sizes.element_count() == 0 || sizes.element_count() > 1 << 30) {
      reject("blocks of {} do not fit {}", to_string(sizes), to_string(input));
    }
    return sizes;
  }

  /// The elements of an array that is whole blocks in space, in the order that they have once in the batch.
  StridedView in_batch_order(const Shape& space) const {
    Ints split{space[0]};
    std::vector<int> order;
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      split.insert(split.end(), {space[axis + 1] / sizes[axis], sizes[axis]});
      order.push_back((2 * axis) + 2);
    }
    split.push_back(volume(space, sizes.rank() + 1, space.rank()));
    order.push_back(0);
    for (int axis = 0; axis <= sizes.rank(); ++axis) order.push_back((2 * axis) + 1);
    return StridedView::of(split).permuted(order);
  }
};

Shape space_to_batch_shape(const ShapeQuery& query) {
  const Blocks blocks(query.shapes[0], query.values);
  const Shape padded = blocks.margins.applied(query.shapes[0]);
  std::vector<Dim> dims = padded.dims();
  dims[0] = dims[0] * blocks.sizes.element_count();
  for (int axis = 0; axis < blocks.sizes.rank(); ++axis) {
    if (padded[axis + 1] % blocks.sizes[axis] != 0)
      reject("blocks of {} do not tile {}", to_string(blocks.sizes), to_string(padded));
    dims[axis + 1] = dims[axis + 1] / blocks.sizes[axis];
  }
  return Shape(std::move(dims));
}

void space_to_batch(Op op, Inputs in, Outputs out) {
  const Blocks blocks(in[0].shape(), in);
  Array padded = Array::uninitialized(in[0].dtype(), blocks.margins.applied(in[0].shape()));
  run_copies(pad_with(Copy::real_zero, in[0], blocks.margins, padded), op, in, {&padded, 1});
  copy(padded, blocks.in_batch_order(padded.shape()), out[0]);
}

Shape uncropped_shape(const Shape& input, const Blocks& blocks) {
  if (input[0] % blocks.sizes.element_count() != 0)
    reject("the batch of {} does not fill blocks of {}", to_string(input), to_string(blocks.sizes));
  std::vector<Dim> dims = input.dims();
  dims[0] = dims[0] / blocks.sizes.element_count();
  for (int axis = 0; axis < blocks.sizes.rank(); ++axis) dims[axis + 1] = dims[axis + 1] * blocks.sizes[axis];
  return Shape(std::move(dims));
}

Shape batch_to_space_shape(const ShapeQuery& query) {
  const Blocks blocks(query.shapes[0], query.values);
  return blocks.margins.applied(uncropped_shape(query.shapes[0], blocks), -1);
}

void batch_to_space(Op /*op*/, Inputs in, Outputs out) {
  const Blocks blocks(in[0].shape(), in);
  Array uncropped = Array::uninitialized(in[0].dtype(), uncropped_shape(in[0].shape(), blocks));
  const StridedView places = blocks.in_batch_order(uncropped.shape());
  copy(in[0], StridedView::of(places.sizes), uncropped, places);
  copy(uncropped, blocks.margins.inside(uncropped), out[0]);
}

Shape dilate_shape(const ShapeQuery& query) {
  std::vector<Dim> dims = query.shapes[0].dims();
  const Shape factors = Shape::of(integers(query.values[1], std::ssize(dims), "the list of dilations"));
  if (factors.element_count() == 0) reject("a dilation is 0");
  for (int axis = 0; axis < factors.rank(); ++axis) dims[axis] = ((dims[axis] - 1) * factors[axis]) + 1;
  return Shape(std::move(dims));
}

void dilate(Op /*op*/, Inputs in, Outputs out) {
  const Ints factors = integers(in[1]);
  StridedView places = view_of(out[0]);
  for (int axis = 0; axis < std::ssize(factors); ++axis)
    places = std::move(places).sliced(axis, {0, in[0].shape()[axis], factors[axis]});
  fill(out[0], in[2]);
  copy(in[0], view_of(in[0]), out[0], places);
}

void write_diagonals(const Array& diagonals, Array& matrices) {
  const Shape& shape = matrices.shape();
  const Ints sizes{volume(shape, 0, shape.rank() - 2), std::min(shape[-2], shape[-1])};
  copy(diagonals, StridedView::of(sizes), matrices, {sizes, {shape[-2] * shape[-1], shape[-1] + 1}});
}

Shape matrix_diag_shape(const ShapeQuery& query) { return query.shapes[0] + Shape{query.shapes[0].dim(-1)}; }

void matrix_diag(Op /*op*/, Inputs in, Outputs out) {
  out[0] = Array::zeros(out[0].dtype(), out[0].shape());
  write_diagonals(in[0], out[0]);
}

void matrix_set_diag(Op /*op*/, Inputs in, Outputs out) {
  copy(in[0], view_of(in[0]), out[0]);
  write_diagonals(in[1], out[0]);
}

}  // namespace

void define_pads(const DefineOp& define) {
  define(OpCode::Pad, moving({2, {1}}, pad_shape, pad), Homogeneous, CommutesWithClamping, Data{{0, 2}},
         Axes{Axes::Margins}, Quantized{Shared, i8 | u8 | i16}, NoOp::WithZeros, Version{1, "1.5.0"},
         Version{2, "1.14.0", takes(i8)}, Version{3, "2.4.0", takes(i16)}, Version{4, "2.6.0", rank_above(4)},
         Version{5, "2.20.0", takes(booleans)}, Version{6, "2.23.0", takes(f8)});
  define(OpCode::PadV2, moving({2, {1}}, pad_shape, pad), CommutesWithClamping, Data{{0, 2}}, Axes{Axes::Margins},
         Quantized{Shared, i8 | u8 | i16}, NoOp::WithZeros, Version{1, "1.9.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.4.0", takes(i16)}, Version{4, "2.6.0", rank_above(4)}, Version{5, "2.20.0", takes(booleans)},
         Version{6, "2.23.0", takes(f8)});
  define(OpCode::MirrorPad, moving({2, {1}}, pad_shape, mirror_pad), MovesData, Homogeneous, Data{{0}},
         Axes{Axes::Margins}, Quantized{Shared, i8 | u8 | i16}, NoOp::WithZeros, Version{1, "1.13.1"},
         Version{2, "2.3.0", takes(i8)}, Version{3, "2.12.0", takes(i16)});
  define(OpCode::SpaceToBatchNd, moving({3, {1, 2}}, space_to_batch_shape, space_to_batch), LayoutSensitive, Data{{0}},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.6.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", !rank_above(3) || rank_above(4)}, Version{4, "2.12.0", takes(i16)});
  define(OpCode::BatchToSpaceNd, moving({3, {1, 2}}, batch_to_space_shape, batch_to_space), MovesData, LayoutSensitive,
         Data{{0}}, Quantized{Shared, i8 | u8 | i16}, Version{1, "1.6.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "2.3.0", !rank_above(3) || rank_above(4)}, Version{4, "2.12.0", takes(i16)});
  define(OpCode::Dilate, moving({3, {1}}, dilate_shape, dilate), Data{{0, 2}}, Version{1, "2.15.0"});
  define(OpCode::MatrixDiag, moving({1}, matrix_diag_shape, matrix_diag), LayoutSensitive, Version{1, "1.14.0"});
  define(OpCode::MatrixSetDiag, moving({2}, same_shape, matrix_set_diag), LayoutSensitive, Version{1, "1.14.0"});
}

}  // namespace tflpipe::tensor_ops
