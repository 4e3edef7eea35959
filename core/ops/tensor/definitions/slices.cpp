// Operators that read or write a box of a tensor.

#include <algorithm>
#include <bit>

#include "ops/conditions.h"
#include "ops/tensor/view.h"

namespace tflpipe {
namespace tensor_ops {
namespace {

struct Slicing {
  /// One for each input axis.
  std::vector<SliceRange> ranges;
  std::vector<Dim> result;

  void take(SliceRange range, bool dynamic) {
    ranges.push_back(range);
    result.emplace_back(range.count, dynamic);
  }
};

Slicing resolve_slice(const Shape& input, Inputs operands) {
  const Ints begin = integers(operands[1], input.rank(), "the beginning");
  const Ints size = integers(operands[2], input.rank(), "the size");
  Slicing slicing;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool to_end = size[axis] == -1;
    const std::int64_t count = to_end ? input[axis] - begin[axis] : size[axis];
    if (begin[axis] < 0 || count < 0 || begin[axis] + count > input[axis]) {
      reject("{} entries from {} do not fit axis {} of {}", size[axis], begin[axis], axis, to_string(input));
    }
    slicing.take({begin[axis], count}, to_end && input.dim(axis).dynamic);
  }
  return slicing;
}

/// As Python's `[begin:end:stride]`, where a bound that is not given is the farthest one.
SliceRange resolve_range(std::int64_t size, std::optional<std::int64_t> begin, std::optional<std::int64_t> end,
                         std::int64_t stride, bool end_is_offset) {
  if (stride == 0) reject("a stride is 0");
  const std::int64_t near = stride > 0 ? 0 : size - 1;
  const std::int64_t far = stride > 0 ? size : -1;
  const auto inside = [&](std::int64_t index) {
    return std::clamp(index < 0 ? index + size : index, std::min(near, far), std::max(near, far));
  };
  const std::int64_t first = begin ? inside(*begin) : near;
  const std::int64_t last = end ? inside(*end + (end_is_offset ? first : 0)) : far;
  const std::int64_t count = (last - first + stride - (stride > 0 ? 1 : -1)) / stride;
  return count > 0 ? SliceRange{first, count, stride} : SliceRange{0, 0, stride};
}

Slicing resolve_strided_slice(Op op, const Shape& input, Inputs operands) {
  const Ints begin = integers(operands[1]);
  const auto entries = static_cast<int>(begin.size());
  const Ints end = integers(operands[2], entries, "the end");
  const Ints strides = integers(operands[3], entries, "the list of strides");
  if (entries > 31) reject("it has more than 31 indices");
  const auto mask = [&](Attr<int> key) { return static_cast<unsigned>(op.get(key)) & ((1U << entries) - 1); };
  const unsigned ellipsis = mask(attr::ellipsis_mask);
  const unsigned new_axes = mask(attr::new_axis_mask) & ~ellipsis;
  // These are under the ellipsis, or come last if there is none.
  const int whole_axes = input.rank() - entries + std::popcount(ellipsis | new_axes);
  if (whole_axes < 0 || std::popcount(ellipsis) > 1) reject("its indices do not fit {}", to_string(input));

  Slicing slicing;
  const auto next_dim = [&] { return input.dim(static_cast<int>(slicing.ranges.size())); };
  const auto take_whole_axes = [&] {
    for (int i = 0; i < whole_axes; ++i) slicing.take({0, next_dim().size}, next_dim().dynamic);
  };
  for (int entry = 0; entry < entries; ++entry) {
    const auto is_set = [&](unsigned bits) { return ((bits >> entry) & 1) != 0; };
    const auto bound = [&](const Ints& bounds, Attr<int> key) {
      return is_set(mask(key)) ? std::nullopt : std::optional(bounds[entry]);
    };
    if (is_set(ellipsis)) {
      take_whole_axes();
    } else if (is_set(new_axes)) {
      slicing.result.emplace_back(1);
    } else if (is_set(mask(attr::shrink_axis_mask))) {
      const std::int64_t index = bound(begin, attr::begin_mask).value_or(0);
      slicing.ranges.push_back({checked_index(index < 0 ? index + next_dim().size : index, next_dim().size), 1});
    } else {
      slicing.take(resolve_range(next_dim().size, bound(begin, attr::begin_mask), bound(end, attr::end_mask),
                                 strides[entry], op.get(attr::offset)),
                   next_dim().dynamic);
    }
  }
  if (ellipsis == 0) take_whole_axes();
  return slicing;
}

Slicing resolve(Op op, const Shape& input, Inputs operands) {
  return op.is(OpCode::Slice) ? resolve_slice(input, operands) : resolve_strided_slice(op, input, operands);
}

StridedView box_of(const Array& array, const std::vector<SliceRange>& ranges) {
  StridedView view = view_of(array);
  for (int axis = 0; axis < std::ssize(ranges); ++axis) {
    view = std::move(view).sliced(axis, {ranges[axis].begin, ranges[axis].count, ranges[axis].stride});
  }
  return view;
}

Shape slice_shape(const ShapeQuery& query) { return Shape(resolve(query.op, query.shapes[0], query.values).result); }

Copies slice(Op op, Inputs in, Inputs /*out*/) { return reading(box_of(in[0], resolve(op, in[0].shape(), in).ranges)); }

Shape update_slice_shape(const ShapeQuery& query) {
  const Shape& whole = query.shapes[0];
  const Shape& update = query.shapes[1];
  if (!std::ranges::equal(update.sizes(), whole.sizes(), std::less_equal())) {
    reject("an update of {} does not fit in {}", to_string(update), to_string(whole));
  }
  return whole;
}

/// A box that would stick out is pushed back in.
Copies update_slice(Op /*op*/, Inputs in, Inputs out) {
  const Shape& update = in[1].shape();
  const Ints begin = integers(in[2], update.rank(), "the beginning");
  std::vector<SliceRange> ranges;
  ranges.reserve(begin.size());
  for (int axis = 0; axis < update.rank(); ++axis) {
    ranges.push_back({std::clamp<std::int64_t>(begin[axis], 0, in[0].shape()[axis] - update[axis]), update[axis]});
  }
  return {{0, view_of(in[0]), view_of(out[0])}, {1, view_of(in[1]), box_of(out[0], ranges)}};
}

}  // namespace

void define_slices(const DefineOp& define) {
  define(OpCode::Slice, moving({3, {1, 2}}, slice_shape, slice), MovesData, Data{{0}}, Axes{Axes::Bounds},
         Quantized{Shared, i8 | u8 | i16}, Version{1, "1.14.0"}, Version{2, "1.14.0", takes(i8)},
         Version{3, "1.14.0", takes(strings)}, Version{4, "2.4.0", takes(i16)}, Version{5, "2.5.0", rank_above(4)},
         Version{6, "2.14.0", takes(u32)}, Version{7, "2.21.0", takes(i4)}, Version{8, "2.23.0", takes(f16)});
  define(OpCode::StridedSlice, moving({4, {1, 2, 3}}, slice_shape, slice), MovesData, Data{{0}},
         Axes{Axes::StridedBounds}, Quantized{Shared, i8 | u8 | i16}, Version{1, "1.6.0"},
         Version{2, "1.14.0", takes(i8)}, Version{3, "2.1.0", takes(booleans)}, Version{4, "2.2.0", rank_above(4)},
         Version{5, "2.5.0", takes(strings)},
         Version{6, "2.6.0", !option(attr::ellipsis_mask, 0) || !option(attr::new_axis_mask, 0)},
         Version{7, "2.14.0", takes(u32)}, Version{8, "2.14.0", option(attr::offset)});
  define(OpCode::DynamicUpdateSlice, moving({3}, update_slice_shape, update_slice), MovesData, Data{{0, 1}},
         Quantized{Shared, i8}, Version{1, "2.9.0"}, Version{2, "2.17.0", takes(i64, 2)},
         Version{3, "2.19.0", takes(f16)}, Version{4, "2.20.0", takes(i16)}, Version{5, "2.21.0", takes(i4)},
         Version{6, "2.22.0", takes(bf16)});
}

}  // namespace tensor_ops

std::optional<std::vector<SliceRange>> slice_ranges(Op op) {
  if (!op.is_any({OpCode::Slice, OpCode::StridedSlice}) || !op.input(0)) return std::nullopt;
  std::vector<Array> operands(op.is(OpCode::Slice) ? 3 : 4);
  for (int index = 1; index < std::ssize(operands); ++index) {
    if (!op.input(index).is_constant()) return std::nullopt;
    operands[index] = op.input(index).value();
  }
  try {
    return tensor_ops::resolve(op, op.input(0).shape(), operands).ranges;
  } catch (const ModelError&) {
    // The bounds do not fit the present sizes, which may only be placeholders.
    return std::nullopt;
  }
}

}  // namespace tflpipe
