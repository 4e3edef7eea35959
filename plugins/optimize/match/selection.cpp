#include "match/selection.h"

#include <algorithm>
#include "transform/lowerings/lowering.h"

namespace tflpipe::optimize {
namespace {

// At the present size, bounds such as 0:1 also take a whole axis.
bool takes_whole_at_any_size(Op slice, int axis) {
  const Ints begins = constant_ints(slice.input(1)).value();
  if (slice.is(OpCode::Slice)) return begins.at(axis) == 0 && constant_ints(slice.input(2)).value().at(axis) == -1;
  if (axis >= std::ssize(begins)) return true;
  const auto is_masked = [&](Attr<int> mask) { return ((slice.get(mask) >> axis) & 1) != 0; };
  return (is_masked(attr::begin_mask) || begins[axis] == 0) && is_masked(attr::end_mask) &&
         constant_ints(slice.input(3)).value().at(axis) == 1;
}

}  // namespace

Selection::Selection(const Shape& shape) : shape_(shape) {
  for (const Dim dim : shape.dims()) ranges_.push_back({0, dim.size, 1});
}

std::optional<Selection> Selection::of(Op op, int output) {
  if (!op || !has_trait(op.code(), Trait::MovesData)) return {};
  const Tensor x = op.input(data_index(op));
  const TensorType& result = op.output(output).type();
  if (!x.shape().has_rank() || x.shape().rank() != result.shape.rank() || result.byte_size() == 0 ||
      !x.type().same_encoding(result) || x.quantization().is_per_axis()) {
    return std::nullopt;
  }
  if (op.is(OpCode::Gather)) return of_gather(op);
  return targets::splits(op) ? of_split(op, output) : of_slice(op);
}

std::optional<Selection> Selection::of_slice(Op op) {
  if (op.is(OpCode::StridedSlice) &&
      (op.get(attr::ellipsis_mask) | op.get(attr::new_axis_mask) | op.get(attr::shrink_axis_mask)) != 0) {
    return std::nullopt;
  }
  const auto ranges = slice_ranges(op);
  if (!ranges) return std::nullopt;
  Selection selection(op.input(0).shape());
  for (int axis = 0; axis < selection.rank(); ++axis) {
    if (selection.shape_.dim(axis).dynamic && !takes_whole_at_any_size(op, axis)) return std::nullopt;
    selection.set(axis, (*ranges)[axis]);
  }
  return selection;
}

std::optional<Ints> gathered_indices(Op op) {
  if (!op.is(OpCode::Gather) || op.input(1).shape().rank() != 1 || op.get(attr::batch_dims) != 0) return std::nullopt;
  auto indices = constant_ints(op.input(1));
  const auto axis = axis_of(op);
  if (!indices || indices->empty() || !axis || !keeps_encoding(op)) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(*indices);
  return lowest >= 0 && highest < op.input(0).shape()[*axis] ? std::move(indices) : std::nullopt;
}

std::optional<Selection> Selection::of_gather(Op op) {
  const auto indices = gathered_indices(op);
  const auto axis = axis_of(op);
  if (!indices || op.input(0).shape().dim(*axis).dynamic) return std::nullopt;

  const SliceRange range{indices->front(), std::ssize(*indices),
                         indices->size() > 1 ? (*indices)[1] - (*indices)[0] : 1};
  for (std::int64_t i = 0; i < range.count; ++i) {
    if (range.stride == 0 || (*indices)[i] != range.begin + (i * range.stride)) return std::nullopt;
  }
  Selection selection(op.input(0).shape());
  selection.set(*axis, range);
  return selection;
}

std::optional<Selection> Selection::of_split(Op op, int output) {
  const Shape& shape = op.input(data_index(op)).shape();
  const auto axis = axis_of(op);
  if (!axis || shape.dim(*axis).dynamic || op.output(output).shape().dim(*axis).dynamic) return std::nullopt;
  const std::int64_t count = op.output(output).shape()[*axis];
  std::int64_t begin = op.is(OpCode::Split) ? output * count : 0;
  for (int i = 0; i < output && op.is(OpCode::SplitV); ++i) begin += op.output(i).shape()[*axis];
  Selection selection(shape);
  selection.set(*axis, {begin, count, 1});
  return selection;
}

void Selection::set(int axis, SliceRange range) {
  if (range.count == 1) range.stride = 1;
  ranges_.at(axis) = range;
}

bool Selection::takes_whole_except(std::initializer_list<int> axes) const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (!takes_whole(axis) && std::ranges::count(axes, axis) == 0) return false;
  }
  return true;
}

bool Selection::has_unit_strides() const {
  return std::ranges::all_of(ranges_, [](const SliceRange& range) { return range.stride == 1; });
}

Selection Selection::then(const Selection& next) const {
  Selection both = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    const SliceRange& first = ranges_[axis];
    both.set(axis,
             {first.begin + (next[axis].begin * first.stride), next[axis].count, first.stride * next[axis].stride});
  }
  return both;
}

Tensor Selection::build(const Builder& builder, Tensor x) const {
  if (takes_whole_except({})) return x;
  if (!has_unit_strides()) return targets::strided_slice(builder, x, ranges_);
  Ints begins;
  Ints sizes;
  for (int axis = 0; axis < rank(); ++axis) {
    begins.push_back(ranges_[axis].begin);
    sizes.push_back(shape_.dim(axis).dynamic ? -1 : ranges_[axis].count);
  }
  return builder.op(OpCode::Slice, {x, builder.ints(begins), builder.ints(sizes)});
}

}  // namespace tflpipe::optimize
