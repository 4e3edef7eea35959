// Taking parts of a tensor: fewer steps, and the forms that delegates take.

#include <algorithm>
#include <bit>

#include "cost.h"
#include "layout/rearrangement.h"
#include "match/selection.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

/// A wider one is delegated no more than the UNPACK.
constexpr int widest_gainful_split = 4;
constexpr int highest_slice_rank = 5;
constexpr int highest_strided_slice_rank = 4;

// LiteRT's own kernels, whose profile takes any operator, have limits too.
bool is_sliced_everywhere(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Int8 || dtype == DType::UInt8 || dtype == DType::Int16 ||
         dtype == DType::Int32;
}

bool has_kernel(const Selection& selection, DType dtype) {
  return is_sliced_everywhere(dtype) &&
         selection.rank() <= (selection.has_unit_strides() ? highest_slice_rank : highest_strided_slice_rank);
}

Outcome replace_by_selection(Op op, const Editor& editor, const Selection& selection, Tensor x, int output = 0) {
  if (!has_kernel(selection, x.dtype())) return decline("not every runtime slices this rank and type");
  std::vector<Tensor> values(op.output_count());
  values[output] = selection.build(editor, x);
  return editor.replace(op, values);
}

Outcome merge_slices(Op outer, Editor& editor) {
  const Op inner = private_source_of(outer.input(0));
  if (!inner.is_any({OpCode::Slice, OpCode::StridedSlice})) return no_match();
  const auto first = Selection::of(inner);
  const auto second = Selection::of(outer);
  if (!first || !second) return decline("the bounds are not constant, or axes are dropped");
  return replace_by_selection(outer, editor, first->then(*second), inner.input(0));
}

// x[i][j] -> x[i[j]]
Outcome merge_gathers(Op outer, Editor& editor) {
  const Op inner = private_source_of(outer.input(0));
  const auto first = gathered_indices(inner);
  auto indices = first ? gathered_indices(outer) : std::nullopt;
  if (!indices || axis_of(inner) != axis_of(outer)) return no_match();
  for (std::int64_t& index : *indices) index = (*first)[index];
  return editor.replace(outer, editor.copy(outer, {inner.input(0), editor.ints(*indices)}).output());
}

Outcome spell_as_slice(Op op, Editor& editor) {
  const auto selection = Selection::of(op);
  if (!selection || !selection->has_unit_strides()) return no_match();
  return replace_by_selection(op, editor, *selection, op.input(0));
}

// Indices [[i], [i+1], ...] take a run of the first axis.
Outcome spell_gather_nd_as_slice(Op op, Editor& editor) {
  const Tensor x = op.input(0);
  const auto indices = constant_ints(op.input(1));
  if (!indices || indices->empty() || op.input(1).shape() != Shape{std::ssize(*indices), 1}) return no_match();
  const bool has_gap =
      std::ranges::adjacent_find(*indices, [](auto a, auto b) { return b != a + 1; }) != indices->end();
  if (has_gap || indices->front() < 0 || indices->back() >= x.shape()[0] || x.shape().dim(0).dynamic) {
    return decline("the indices are not one run within the tensor");
  }
  if (!keeps_encoding(op)) return no_match();
  Selection selection(x.shape());
  selection.set(0, {indices->front(), std::ssize(*indices), 1});
  return replace_by_selection(op, editor, selection, x);
}

Outcome slice_instead_of_split(Op split, Editor& editor) {
  int used = -1;
  for (int i = 0; i < split.output_count(); ++i) {
    if (split.output(i).use_count() > 0 && std::exchange(used, i) >= 0) return no_match();
  }
  const auto selection = used < 0 ? std::nullopt : Selection::of(split, used);
  return selection ? replace_by_selection(split, editor, *selection, split.input(data_index(split)), used) : no_match();
}

Outcome replace_by_split(Op op, const Editor& editor, Tensor x, int axis) {
  const int count = op.output_count();
  return editor.replace(op, editor.op_with_results(OpCode::Split, {editor.index(axis), x},
                                                   Attributes().set(attr::num_splits, count), count));
}

bool can_become_split(Op op) {
  const TensorType& type = op.input(0).type();
  const auto is_alike = [&](Tensor result) {
    return result.type().same_encoding(type) && result.shape() == op.output().shape();
  };
  return is_sliced_everywhere(type.dtype) && !type.quantization.is_per_axis() && op.output_count() > 1 &&
         std::ranges::all_of(op.outputs(), is_alike);
}

Outcome spell_split_v_as_split(Op op, Editor& editor) {
  const auto axis = axis_of(op);
  if (!axis || op.input(0).shape().dim(*axis).dynamic || op.output().shape().dim(*axis).dynamic) return no_match();
  return can_become_split(op) ? replace_by_split(op, editor, op.input(0), *axis) : no_match();
}

// Unpacking an axis is splitting it once it is merged with the next, which the views before it may do for nothing.
Outcome spell_unpack_as_split(Op unpack, Editor& editor) {
  const int count = unpack.output_count();
  const Shape& part = unpack.output().shape();
  const auto axis = axis_of(unpack);
  if (count > widest_gainful_split || !axis || *axis >= part.rank() || !can_become_split(unpack)) return no_match();
  const std::vector<Op> views = views_above(unpack.input(0));
  if (views.empty() || unpack.input(0).use_count() > 1) return no_match();

  Rearrangement merged(views);
  merged.then_reshape(part.with(*axis, part.dim(*axis) * count));
  if (merged.cost().weight > cost_of(views).weight) return decline("it would need another RESHAPE");
  return replace_by_split(unpack, editor, merged.build(editor, views.front().input(0)), *axis);
}

// How often a GATHER repeats each entry of a static axis; 0 if it does something else.
std::int64_t repeats_of(Op gather, int axis) {
  const auto indices = gathered_indices(gather);
  if (!indices || axis_of(gather) != axis || gather.input(0).shape().dim(axis).dynamic) return 0;
  const std::int64_t size = gather.input(0).shape()[axis];
  const std::int64_t repeats = std::ssize(*indices) / size;
  if (repeats * size != std::ssize(*indices)) return 0;
  for (std::int64_t i = 0; i < std::ssize(*indices); ++i) {
    if ((*indices)[i] != i / repeats) return 0;
  }
  return repeats;
}

Outcome recognize_nearest_resize(Op outer, Editor& editor) {
  const Op inner = private_source_of(outer.input(0));
  const Shape& shape = outer.output().shape();
  if (!inner.is(OpCode::Gather) || shape.rank() != 4) return no_match();
  const int axis = axis_of(outer) == 1 ? 1 : 2;
  const auto repeats = static_cast<std::uint64_t>(repeats_of(outer, axis) * repeats_of(inner, 3 - axis));
  if (repeats == 0) return no_match();
  const DType dtype = outer.output().dtype();
  if (dtype != DType::Float32 && dtype != DType::Int8 && dtype != DType::UInt8) return no_match();
  // The kernel finds i / repeats in float. From cell centres, its rounding cannot reach the wrong cell.
  return editor.replace(outer,
                        editor.op(OpCode::ResizeNearestNeighbor, {inner.input(0), editor.ints({shape[1], shape[2]})},
                                  Attributes().set(attr::half_pixel_centers, !std::has_single_bit(repeats))));
}

}  // namespace

Rules slice_rules() {
  return {
      {"merge-slices", "Makes one slice of two", {OpCode::Slice, OpCode::StridedSlice}, merge_slices},
      {"merge-gathers", "Makes one GATHER of two along one axis", {OpCode::Gather}, merge_gathers},
      {"recognize-nearest-resize",
       "Turns two GATHERs that repeat rows and columns into a resize",
       {OpCode::Gather},
       recognize_nearest_resize},
      {"spell-as-slice",
       "Turns a STRIDED_SLICE or GATHER of neighbouring entries into SLICE",
       {OpCode::StridedSlice, OpCode::Gather},
       spell_as_slice},
      {"spell-gather-nd-as-slice",
       "Turns a GATHER_ND of neighbouring rows into SLICE",
       {OpCode::GatherNd},
       spell_gather_nd_as_slice},
      {"slice-instead-of-split",
       "Turns a split with one used result into SLICE",
       {OpCode::Split, OpCode::SplitV},
       slice_instead_of_split},
      {"spell-split-v-as-split",
       "Turns a SPLIT_V into equal parts into SPLIT",
       {OpCode::SplitV},
       spell_split_v_as_split},
      {"spell-unpack-as-split",
       "Turns an UNPACK into SPLIT where that takes no further RESHAPE",
       {OpCode::Unpack},
       spell_unpack_as_split,
       Late},
  };
}

}  // namespace tflpipe::optimize
