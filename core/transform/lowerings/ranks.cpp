// Operators on fewer axes. Neighbouring axes that an operator treats alike are one axis to it.

#include <algorithm>

#include "ops/axis_map.h"
#include "ops/shapes.h"
#include "targets/operands.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {
namespace {

/// `[all before, axis, all after]`.
Shape around(const Shape& shape, int axis) {
  return {volume(shape, 0, axis), shape[axis], volume(shape, axis + 1, shape.rank())};
}

Values merge_transposed_axes(Op op, const Builder& builder, const Limits&) {
  const auto permutation = constant_permutation(op);
  const Shape& shape = op.input(0).shape();
  if (!permutation || op.input(0).quantization().is_per_axis()) return {};
  // Each run of axes that stay neighbours, in the result's order. Axes of size 1 can go anywhere.
  struct Run {
    int first;
    int last;
  };
  std::vector<Run> runs;
  for (const int axis : permutation->axes()) {
    if (shape[axis] == 1) continue;
    if (!runs.empty() && runs.back().last < axis && volume(shape, runs.back().last + 1, axis) == 1)
      runs.back().last = axis;
    else runs.push_back({axis, axis});
  }
  if (std::ssize(runs) == shape.rank()) return {};
  std::vector<std::int64_t> sizes(runs.size());
  std::vector<std::int64_t> order;
  for (const Run& run : runs) {
    order.push_back(std::ranges::count_if(runs, [&](const Run& other) { return other.first < run.first; }));
    sizes[order.back()] = volume(shape, run.first, run.last + 1);
  }
  const Tensor merged =
      runs.size() < 2 ? op.input(0)
                      : builder.transpose(builder.reshape(op.input(0), Shape::of(sizes)), *Permutation::of(order));
  return {builder.reshape(merged, op.output().shape())};
}

// Moving one axis to the back is a transpose of rank 3, and such moves reach any order.
Values transpose_in_steps(Op op, const Builder& builder, const Limits&) {
  const auto permutation = constant_permutation(op);
  Shape shape = op.input(0).shape();
  if (!permutation || shape.rank() <= 3 || op.input(0).quantization().is_per_axis()) return {};
  const std::vector<int>& wanted = permutation->axes();
  std::vector<int> order = Permutation::identity(permutation->rank()).axes();
  Tensor value = op.input(0);
  for (auto next = std::ranges::is_sorted_until(wanted); next != wanted.end(); ++next) {
    const auto place = std::ranges::find(order, *next);
    const int axis = static_cast<int>(place - order.begin());
    const Shape view = around(shape, axis);
    if (view[1] > 1 && view[2] > 1) value = builder.transpose(builder.reshape(value, view), {0, 2, 1});
    shape = shape.without(axis).inserted(shape.rank() - 1, view[1]);
    std::rotate(place, place + 1, order.end());
  }
  return {builder.reshape(value, shape)};
}

/// The operator with each run of axes that broadcast alike as one axis, but for the last `kept` axes.
Values merge_broadcast_axes(Op op, const Builder& builder, int kept) {
  const Shape& shape = op.output().shape();
  std::vector<Tensor> inputs = op.inputs();
  if (std::ranges::any_of(inputs, [](Tensor input) { return !input || input.quantization().is_per_axis(); })) return {};
  std::vector<std::vector<std::int64_t>> sizes(inputs.size());
  std::vector<bool> last_pattern;
  for (int axis = 0; axis < shape.rank() - kept; ++axis) {
    if (shape[axis] == 1) continue;
    std::vector<bool> pattern;
    pattern.reserve(inputs.size());
    for (const Tensor input : inputs) pattern.push_back(input.shape().padded_to(shape.rank())[axis] != 1);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (pattern != last_pattern) sizes[index].push_back(1);
      if (pattern[index]) sizes[index].back() *= shape[axis];
    }
    last_pattern = pattern;
  }
  if (inputs.empty() || std::ssize(sizes.front()) + kept == shape.rank()) return {};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    for (int axis = -kept; axis < 0; ++axis) sizes[index].push_back(inputs[index].shape()[axis]);
    inputs[index] = builder.reshape(inputs[index], Shape::of(sizes[index]));
  }
  return {builder.reshape(builder.copy(op, inputs).output(), shape)};
}

Values merge_elementwise_axes(Op op, const Builder& builder, const Limits&) {
  return has_trait(op, Trait::Elementwise) && op.output_count() == 1 ? merge_broadcast_axes(op, builder, 0) : Values();
}

Values merge_batch_axes(Op op, const Builder& builder, const Limits&) {
  return is_hybrid(op) ? Values() : merge_broadcast_axes(op, builder, 2);
}

Values pad_axis_by_axis(Op op, const Builder& builder, const Limits&) {
  const auto amounts = constant_ints(op.input(1));
  Shape shape = op.input(0).shape();
  if (!amounts || shape.rank() <= 3 || op.input(0).quantization().is_per_axis()) return {};
  std::vector<Tensor> inputs = op.inputs();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t size = op.output().shape()[axis];
    if (size == shape[axis]) continue;
    const std::vector<std::int64_t> table{0, 0, (*amounts)[2 * axis], (*amounts)[(2 * axis) + 1], 0, 0};
    inputs[0] = builder.reshape(inputs[0], around(shape, axis));
    inputs[1] = builder.constant(Array::from_ints(DType::Int32, {3, 2}, table));
    inputs[0] = builder.copy(op, inputs).output();
    shape = shape.with(axis, size);
  }
  return {builder.reshape(inputs[0], shape)};
}

Values slice_axis_by_axis(Op op, const Builder& builder, const Limits&) {
  const auto ranges = slice_ranges(op);
  Shape shape = op.input(0).shape();
  if (!ranges || shape.rank() == 3 || op.input(0).quantization().is_per_axis()) return {};
  Tensor value = op.input(0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const SliceRange range = (*ranges)[axis];
    if (range == SliceRange{0, shape[axis], 1}) continue;
    const Shape view = around(shape, axis);
    value = builder.reshape(value, view);
    value = range.stride == 1 ? builder.slice(value, 1, range.begin, range.count)
                              : strided_slice(builder, value, {{0, view[0]}, range, {0, view[2]}});
    shape = shape.with(axis, range.count);
  }
  return {builder.reshape(value, op.output().shape())};
}

Values merge_concatenated_axes(Op op, const Builder& builder, const Limits&) {
  const Shape& shape = op.output().shape();
  if (shape.rank() <= 3) return {};
  const int axis = shape.normalize(op.get(attr::axis));
  std::vector<Tensor> parts = op.inputs();
  for (Tensor& part : parts) part = builder.reshape(part, around(part.shape(), axis));
  return {builder.reshape(builder.copy(op, parts, Attributes(op.attributes()).set(attr::axis, 1)).output(), shape)};
}

Values merge_reduced_axes(Op op, const Builder& builder, const Limits&) {
  const auto axes = has_trait(op, Trait::Reduces) ? named_axes(op) : std::nullopt;
  if (!axes) return {};
  const Shape& shape = op.input(0).shape();
  std::vector<bool> is_reduced(shape.rank());
  for (const std::int64_t axis : *axes) is_reduced[axis] = true;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> reduced;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis == 0 || is_reduced[axis] != is_reduced[axis - 1]) {
      if (is_reduced[axis]) reduced.push_back(std::ssize(sizes));
      sizes.push_back(1);
    }
    sizes.back() *= shape[axis];
  }
  if (std::ssize(sizes) == shape.rank()) return {};
  const Op merged = builder.copy(op, {builder.reshape(op.input(0), Shape::of(sizes)), builder.ints(reduced)});
  return {builder.reshape(merged.output(), op.output().shape())};
}

}  // namespace

std::vector<Lowering> rank_lowerings() {
  using enum OpCode;
  constexpr auto fixed = Lowering::Needs::StaticShapes;
  return {
      {"merge-transposed-axes",
       "Transpose axes that stay neighbours as one",
       {Transpose},
       merge_transposed_axes,
       fixed},
      {"transpose-in-steps", "Spell any transpose as several of rank 3", {Transpose}, transpose_in_steps, fixed},
      {"merge-elementwise-axes", "Treat axes that broadcast alike as one", {}, merge_elementwise_axes, fixed},
      {"merge-batch-axes", "Treat batch axes that broadcast alike as one", {BatchMatMul}, merge_batch_axes, fixed},
      {"pad-axis-by-axis", "Spell any pad as several of rank 3", {Pad, PadV2}, pad_axis_by_axis, fixed},
      {"slice-axis-by-axis", "Spell any slice as several of rank 3", {Slice, StridedSlice}, slice_axis_by_axis, fixed},
      {"merge-concatenated-axes", "Concatenate at rank 3", {Concatenation}, merge_concatenated_axes, fixed},
      {"merge-reduced-axes",
       "Treat neighbouring axes that are all reduced, or all kept, as one",
       {},
       merge_reduced_axes,
       fixed},
  };
}

}  // namespace tflpipe::targets
