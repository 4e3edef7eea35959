// Operators that only move data, in terms of plainer ones: most often RESHAPE, SLICE and CONCATENATION.

#include <algorithm>

#include "ops/axis_map.h"
#include "tflpipe/facts.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {
namespace {

// Past this many pieces, the operators would cost more than the model is likely to be worth.
constexpr std::int64_t most_parts = 256;

bool keeps_encoding(Op op) { return has_trait(op, Trait::MovesData) && !op.output().quantization().is_per_axis(); }

Values narrow_concatenation(Op op, const Builder& builder, const Limits& limits) {
  if (!limits.max_inputs || *limits.max_inputs < 2 || op.input_count() <= *limits.max_inputs) return {};
  const std::ptrdiff_t width = *limits.max_inputs;
  std::vector<Tensor> parts = op.inputs();
  // Joins no more than it must, and comes back to the start only once every part has been joined.
  for (std::ptrdiff_t next = 0; std::ssize(parts) > width; ++next) {
    const std::ptrdiff_t count = std::min(width, std::ssize(parts) - width + 1);
    if (next + count > std::ssize(parts)) next = 0;
    const auto first = parts.begin() + next;
    *first = builder.copy(op, {first, first + count}).output();
    parts.erase(first + 1, first + count);
  }
  return builder.copy(op, parts).outputs();
}

Values as_reshape(Op op, const Builder& builder, const Limits&) {
  if (!keeps_encoding(op)) return {};
  return {builder.reshape(op.input(0), op.output().shape())};
}

Values as_slice(Op op, const Builder& builder, const Limits&) {
  const auto ranges = slice_ranges(op);
  if (!ranges || !keeps_encoding(op)) return {};
  std::vector<std::int64_t> begins;
  std::vector<std::int64_t> sizes;
  for (const SliceRange& range : *ranges) {
    if (range.count == 0 || (range.stride != 1 && range.count > 1)) return {};
    begins.push_back(range.begin);
    sizes.push_back(range.count);
  }
  const Tensor slice = builder.op(OpCode::Slice, {op.input(0), builder.ints(begins), builder.ints(sizes)});
  return {builder.reshape(slice, op.output().shape())};
}

Values as_plain_strided_slice(Op op, const Builder& builder, const Limits&) {
  const auto ranges = slice_ranges(op);
  if (!ranges || !keeps_encoding(op)) return {};
  return {builder.reshape(strided_slice(builder, op.input(0), *ranges), op.output().shape())};
}

Values split_as_slices(Op op, const Builder& builder, const Limits&) {
  const Tensor data = op.input(data_index(op));
  const std::optional<int> axis = axis_of(op);
  if (!axis) return {};
  Values values;
  std::int64_t begin = 0;
  for (const Tensor output : op.outputs()) {
    const std::int64_t count = op.is(OpCode::Unpack) ? 1 : output.shape()[*axis];
    values.push_back(builder.reshape(builder.slice(data, *axis, begin, count), output.shape()));
    begin += count;
  }
  return values;
}

Values gather_as_slices(Op op, const Builder& builder, const Limits&) {
  const Tensor data = op.input(0);
  const auto indices = constant_ints(op.input(1));
  if (!indices || indices->empty() || op.get(attr::batch_dims) != 0 || !keeps_encoding(op)) return {};
  const int axis = data.shape().normalize(op.get(attr::axis));
  std::vector<SliceRange> runs;
  for (const std::int64_t index : *indices) {
    if (index < 0 || index >= data.shape()[axis]) return {};
    if (!runs.empty() && runs.back().begin + runs.back().count == index) ++runs.back().count;
    else runs.push_back({index, 1});
  }
  if (std::ssize(runs) > most_parts) return {};
  std::vector<Tensor> parts;
  parts.reserve(runs.size());
  for (const SliceRange& run : runs) parts.push_back(builder.slice(data, axis, run.begin, run.count));
  return {builder.reshape(builder.concatenate(parts, axis), op.output().shape())};
}

Values lookup_as_gather(Op op, const Builder& builder, const Limits&) {
  if (!op.input(1).type().same_encoding(op.output().type())) return {};
  return {builder.op(OpCode::Gather, {op.input(1), op.input(0)}, {}, op.output().type())};
}

Values pack_as_concatenation(Op op, const Builder& builder, const Limits&) {
  if (!keeps_encoding(op)) return {};
  const int axis = op.output().shape().normalize(op.get(attr::axis));
  std::vector<Tensor> parts = op.inputs();
  for (Tensor& part : parts) part = builder.reshape(part, op.output().shape().with(axis, 1));
  return {builder.concatenate(parts, axis)};
}

Values repeat_as_concatenation(Op op, const Builder& builder, const Limits&) {
  const Shape& shape = op.output().shape();
  if (!keeps_encoding(op) || shape.element_count() == 0) return {};
  Tensor value = builder.reshape(op.input(0), op.input(0).shape().padded_to(shape.rank()));
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const std::int64_t copies = shape[axis] / value.shape()[axis];
    if (copies > most_parts) return {};
    value = builder.concatenate(std::vector(copies, value), axis);
  }
  return {value};
}

Values broadcast_operands(Op op, const Builder& builder, const Limits&) {
  if (!has_trait(op, Trait::Broadcasts)) return {};
  const Shape& shape = op.output().shape();
  std::vector<Tensor> inputs = op.inputs();
  for (Tensor& input : inputs) {
    if (!input || input.quantization().is_per_axis()) return {};
    if (input.shape() != shape) input = builder.op(OpCode::BroadcastTo, {input, builder.ints(shape.sizes())});
  }
  return inputs == op.inputs() ? Values() : builder.copy(op, inputs).outputs();
}

Values pad_before_batching(Op op, const Builder& builder, const Limits&) {
  auto amounts = constant_ints(op.input(2));
  if (!amounts || uniform_value(op.input(2)) == 0.0F) return {};
  const int rank = op.input(0).shape().rank();
  amounts->insert(amounts->begin(), {0, 0});
  amounts->resize(2 * rank);
  const Tensor padded =
      builder.op(OpCode::Pad, {op.input(0), builder.constant(Array::from_ints(DType::Int32, {rank, 2}, *amounts))});
  const Tensor none = builder.constant(Array::zeros(DType::Int32, op.input(2).shape()));
  return builder.copy(op, {padded, op.input(1), none}).outputs();
}

Values count_axes_from_front(Op op, const Builder& builder, const Limits&) {
  const auto permutation = constant_permutation(op);
  if (!permutation || std::ranges::equal(permutation->axes(), *constant_ints(op.input(1)))) return {};
  return {builder.transpose(op.input(0), *permutation)};
}

// SELECT's condition may also be a vector that picks whole rows.
Values select_as_broadcasting(Op op, const Builder& builder, const Limits&) {
  Shape shape = op.input(0).shape();
  while (shape.rank() < op.output().shape().rank()) shape = shape.inserted(shape.rank(), 1);
  return {builder.op(OpCode::SelectV2, {builder.reshape(op.input(0), shape), op.input(1), op.input(2)}, {},
                     op.output().type())};
}

}  // namespace

Tensor strided_slice(const Builder& builder, Tensor data, const std::vector<SliceRange>& ranges) {
  std::vector<std::int64_t> begins;
  std::vector<std::int64_t> ends;
  std::vector<std::int64_t> strides;
  int open_ends = 0;
  for (const SliceRange& range : ranges) {
    const std::int64_t step = range.stride > 0 ? 1 : -1;
    const std::int64_t end = range.count == 0 ? range.begin : range.begin + ((range.count - 1) * range.stride) + step;
    // An end of -1 would count from the back.
    if ((end < 0 && range.count > 0) || data.shape().dim(static_cast<int>(ends.size())).dynamic)
      open_ends |= 1 << ends.size();
    begins.push_back(range.begin);
    ends.push_back(range.count > 0 ? std::max<std::int64_t>(end, 0) : end);
    strides.push_back(range.stride);
  }
  return builder.op(OpCode::StridedSlice, {data, builder.ints(begins), builder.ints(ends), builder.ints(strides)},
                    Attributes().set(attr::end_mask, open_ends));
}

std::vector<Lowering> movement_lowerings() {
  using enum OpCode;
  constexpr auto fixed = Lowering::Needs::StaticShapes;
  return {
      {"narrow-concatenation", "Join many inputs a few at a time", {Concatenation}, narrow_concatenation},
      {"as-reshape", "Spell a change of shape as RESHAPE to a constant", codes_with(Trait::Reshapes), as_reshape,
       fixed},
      {"as-slice", "Spell a STRIDED_SLICE that skips nothing as SLICE", {StridedSlice}, as_slice, fixed},
      {"as-plain-strided-slice",
       "Spell a slice as STRIDED_SLICE with no axis added or dropped",
       {Slice, StridedSlice},
       as_plain_strided_slice,
       fixed},
      {"split-as-slices", "Take each part with a SLICE", {Split, SplitV, Unpack}, split_as_slices, fixed},
      {"gather-as-slices", "Spell a GATHER of constant indices as slices", {Gather}, gather_as_slices, fixed},
      {"lookup-as-gather", "Spell EMBEDDING_LOOKUP as GATHER", {EmbeddingLookup}, lookup_as_gather},
      {"pack-as-concatenation", "Spell PACK as reshapes and a CONCATENATION", {Pack}, pack_as_concatenation, fixed},
      {"repeat-as-concatenation",
       "Repeat a tensor by joining it to itself",
       {Tile, BroadcastTo},
       repeat_as_concatenation,
       fixed},
      {"broadcast-operands", "Give an operator's inputs the shape of its result first", {}, broadcast_operands, fixed},
      {"pad-before-batching", "Leave the padding of SPACE_TO_BATCH_ND to a PAD", {SpaceToBatchNd}, pad_before_batching},
      {"count-axes-from-front", "Write a permutation with no negative axes", {Transpose}, count_axes_from_front},
      {"select-as-broadcasting", "Spell SELECT as SELECT_V2", {Select}, select_as_broadcasting, fixed},
  };
}

}  // namespace tflpipe::targets
