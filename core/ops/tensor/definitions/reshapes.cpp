// Operators that give one tensor another shape or order.

#include <algorithm>

#include "ops/conditions.h"
#include "ops/tensor/view.h"

namespace tflpipe::tensor_ops {
namespace {

/// `target` may hold one -1, for whatever size is left. With empty tensors, that is among the sizes that are not 0.
Shape resolve_target(const Shape& input, const Ints& target) {
  std::vector<Dim> dims(target.begin(), target.end());
  const auto open = std::ranges::find(dims, Dim(-1));
  if (open != dims.end()) {
    *open = 1;
    const bool skips_zeros = std::ranges::find(target, 0) != target.end();
    const auto product = [skips_zeros](std::vector<Dim> factors) {
      if (skips_zeros) std::erase_if(factors, [](Dim dim) { return dim.size == 0; });
      return Shape(std::move(factors)).element_count();
    };
    *open = Dim(product(input.dims()) / product(dims), !input.is_static());
  }
  Shape shape(std::move(dims));
  if (shape.element_count() != input.element_count()) {
    reject("{} cannot be reshaped to {}", to_string(input), to_string(shape));
  }
  return shape;
}

Shapes reshape_shape(const ShapeQuery& query) {
  const Tensor operand = query.op.input(1);
  Ints target = query.op.get(attr::new_shape);
  if (operand && operand.dtype() == DType::Int32 && query.shapes[1].rank() == 1) {
    if (!query.values[1]) return std::nullopt;
    target = integers(query.values[1]);
  } else if (target == Ints{0}) {
    // Old files write a scalar so.
    target.clear();
  } else if (target.empty() && query.op.output()) {
    // TFLite Micro reads only the output's shape, so its models may give no other.
    target = query.op.output().shape().sizes();
  }
  return {{resolve_target(query.shapes[0], target)}};
}

Shape squeeze_shape(const ShapeQuery& query) {
  const Shape& input = query.shapes[0];
  Ints axes = query.op.get(attr::squeeze_dims);
  for (std::int64_t& axis : axes) {
    axis = input.normalize(axis);
    if (input[axis] != 1) reject("axis {} of {} cannot be squeezed", axis, to_string(input));
  }
  std::vector<Dim> dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    // With no list, whether a dynamic axis goes depends on its size at run time.
    if (axes.empty() && input.dim(axis).dynamic) return Shape::unranked();
    if (axes.empty() ? input[axis] != 1 : std::ranges::find(axes, axis) == axes.end()) dims.push_back(input.dim(axis));
  }
  return Shape(std::move(dims));
}

Shape expand_dims_shape(const ShapeQuery& query) {
  const Shape& input = query.shapes[0];
  return input.inserted(input.inserted(0, 1).normalize(integer(query.values[1], "the axis")), 1);
}

void share_elements(Op /*op*/, Inputs in, Outputs out) { out[0] = in[0].reshaped(out[0].shape()); }
Copies all_in_order(Op /*op*/, Inputs in, Inputs /*out*/) { return reading(StridedView::of({std::ssize(in[0])})); }
constexpr Movement reshape{share_elements, all_in_order};

Permutation permutation_of(const Array& operand, const Shape& input) {
  const auto permutation = Permutation::of(integers(operand, input.rank(), "the permutation"));
  if (!permutation) reject("its axes are not a permutation");
  return *permutation;
}

Shape transpose_shape(const ShapeQuery& query) {
  return permutation_of(query.values[1], query.shapes[0]).apply(query.shapes[0]);
}

Copies transpose(Op /*op*/, Inputs in, Inputs /*out*/) {
  return reading(view_of(in[0]).permuted(permutation_of(in[1], in[0].shape()).axes()));
}

Copies reverse(Op /*op*/, Inputs in, Inputs /*out*/) {
  StridedView view = view_of(in[0]);
  for (const std::int64_t entry : integers(in[1])) {
    const int axis = in[0].shape().normalize(entry);
    const std::int64_t size = view.sizes[axis];
    view = std::move(view).sliced(axis, {size - 1, size, -1});
  }
  return reading(view);
}

void reverse_sequence(Op op, Inputs in, Outputs out) {
  const Shape& shape = in[0].shape();
  const int time = shape.normalize(op.get(attr::seq_dim));
  const int batch = shape.normalize(op.get(attr::batch_dim));
  if (time == batch) reject("its batch and sequence axes are the same");
  copy(in[0], view_of(in[0]), out[0]);
  const Ints lengths = integers(in[1], shape[batch], "the list of lengths");
  for (std::int64_t row = 0; row < shape[batch]; ++row) {
    const std::int64_t length = checked_index(lengths[row], shape[time] + 1);
    const auto one_row = [&] { return view_of(in[0]).sliced(batch, {row, 1}); };
    copy(in[0], one_row().sliced(time, {length - 1, length, -1}), out[0], one_row().sliced(time, {0, length}));
  }
}

Shape broadcast_to_shape(const ShapeQuery& query) {
  Shape target = listed_shape<1>(query);
  if (broadcast_together(query.shapes[0].fixed(), target) != target) {
    reject("{} cannot be broadcast to {}", to_string(query.shapes[0]), to_string(target));
  }
  return target;
}

Copies broadcast_input(Op /*op*/, Inputs in, Inputs out) {
  return reading(view_of(in[0]).broadcast_to(out[0].shape().sizes()));
}

Shape tile_shape(const ShapeQuery& query) {
  std::vector<Dim> dims = query.shapes[0].dims();
  const Shape repeats = Shape::of(integers(query.values[1], std::ssize(dims), "the list of multiples"));
  for (int axis = 0; axis < repeats.rank(); ++axis) dims[axis] = dims[axis] * repeats.dim(axis);
  return Shape(std::move(dims));
}

Copies tile(Op /*op*/, Inputs in, Inputs /*out*/) {
  const StridedView input = view_of(in[0]);
  const Ints repeats = integers(in[1]);
  StridedView tiles;
  for (std::size_t axis = 0; axis < repeats.size(); ++axis) {
    tiles.sizes.insert(tiles.sizes.end(), {repeats[axis], input.sizes[axis]});
    tiles.strides.insert(tiles.strides.end(), {0, input.strides[axis]});
  }
  return reading(tiles);
}

std::int64_t block_size(const ShapeQuery& query) {
  const std::int64_t block = query.op.get(attr::block_size);
  if (query.shapes[0].rank() != 4 || block < 1 || block > 1 << 15) reject("it needs four axes and a valid block size");
  return block;
}

Shape space_to_depth_shape(const ShapeQuery& query) {
  const std::int64_t block = block_size(query);
  const Shape& x = query.shapes[0];
  if (x[1] % block != 0 || x[2] % block != 0) reject("blocks of {} do not tile {}", block, to_string(x));
  return {x.dim(0), x.dim(1) / block, x.dim(2) / block, x.dim(3) * block * block};
}

Shape depth_to_space_shape(const ShapeQuery& query) {
  const std::int64_t block = block_size(query);
  const Shape& x = query.shapes[0];
  if (x[3] % (block * block) != 0) reject("the channels of {} do not fill blocks of {}", to_string(x), block);
  return {x.dim(0), x.dim(1) * block, x.dim(2) * block, x.dim(3) / (block * block)};
}

/// Both ways swap the row within a block with the block's column.
Copies swap_block_axes(Op op, Inputs in, Inputs out) {
  const std::int64_t block = op.get(attr::block_size);
  const bool to_depth = op.is(OpCode::SpaceToDepth);
  const Shape& deep = to_depth ? out[0].shape() : in[0].shape();
  const Ints sizes{deep[0] * deep[1], to_depth ? block : deep[2], to_depth ? deep[2] : block, deep[3] / block};
  return reading(StridedView::of(sizes).permuted({0, 2, 1, 3}));
}

}  // namespace

void define_reshapes(const DefineOp& define) {
  define(OpCode::Reshape, moving({1}, reshape_shape, reshape), MovesData, Reshapes, InPlace, Data{{0}},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.5.0"});
  define(OpCode::Squeeze, moving({1}, squeeze_shape, reshape), MovesData, Reshapes, InPlace, Data{{0}},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.6.0"}, Version{2, "2.5.0", takes(strings)});
  define(OpCode::ExpandDims, moving({2, {1}}, expand_dims_shape, reshape), MovesData, Reshapes, InPlace, Data{{0}},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.10.0"});
  define(OpCode::Transpose, moving({2, {1}}, transpose_shape, transpose), MovesData, Data{{0}},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.6.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "1.15.0", takes(booleans)}, Version{4, "2.3.0", rank_above(4)}, Version{5, "2.4.0", takes(i16)},
         Version{6, "2.12.0", rank_above(5)}, Version{7, "2.14.4", takes(i4)},
         Version{8, "2.22.0", rank_above(6) || takes(bf16)}, Version{9, "2.23.0", takes(f16)});
  define(OpCode::ReverseV2, moving({2}, same_shape, reverse), MovesData, Data{{0}}, Quantized{Shared, i8 | u8 | i16},
         Version{1, "1.14.0"}, Version{2, "2.2.0", takes(booleans)}, Version{3, "2.5.0", takes(i8)},
         Version{4, "2.23.0", takes(f8)});
  define(OpCode::ReverseSequence, moving({2}, same_shape, reverse_sequence), MovesData, Data{{0}},
         Quantized{Shared, u8 | i16}, Version{1, "1.14.0"});
  define(OpCode::BroadcastTo, moving({2, {1}}, broadcast_to_shape, broadcast_input), MovesData, Data{{0}},
         Quantized{Shared, i8 | u8 | i16}, Resizes, Version{1, "2.5.0"}, Version{2, "2.5.0", {[](Op) { return true; }}},
         Version{3, "2.5.0", takes(i8 | i16)}, Version{4, "2.23.0", takes(f8)});
  define(OpCode::Tile, moving({2, {1}}, tile_shape, tile), MovesData, Data{{0}}, Axes{Axes::Repeats},
         Quantized{Shared, i8 | u8}, NoOp::WithOnes, Version{1, "1.10.1"}, Version{2, "2.2.0", takes(strings)},
         Version{3, "2.8.0", takes(i8)});
  define(OpCode::SpaceToDepth, moving({1}, space_to_depth_shape, swap_block_axes), MovesData, LayoutSensitive,
         TakesPictures, Data{{0}}, Quantized{Shared, i8 | u8}, Version{1, "1.5.0"}, Version{2, "1.14.0", takes(i8)});
  define(OpCode::DepthToSpace, moving({1}, depth_to_space_shape, swap_block_axes), MovesData, LayoutSensitive,
         TakesPictures, Data{{0}}, Quantized{Shared, i8 | u8}, Version{1, "2.1.0"}, Version{2, "2.5.0", takes(i8)});
}

}  // namespace tflpipe::tensor_ops
