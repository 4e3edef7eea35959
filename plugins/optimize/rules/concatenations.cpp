// Joining tensors, above all parts of one tensor.

#include <algorithm>
#include <array>

#include "cost.h"
#include "layout/rearrangement.h"
#include "match/affine.h"
#include "match/selection.h"
#include "match/weighted_op.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

// It only copies: a uint8 CONCATENATION can also rescale.
bool only_joins(Op op) {
  if (!is_plain(op, OpCode::Concatenation) && !op.is(OpCode::Pack)) return false;
  for (int i = 0; i < op.input_count(); ++i) {
    if (!keeps_encoding(op, i)) return false;
  }
  return axis_of(op).has_value();
}

Outcome remove_empty_parts(Op join, Editor& editor) {
  const auto axis = axis_of(join);
  if (!axis) return no_match();
  std::vector<Tensor> parts = join.inputs();
  const auto removed = std::erase_if(parts, [&](Tensor part) { return part.shape().dim(*axis) == Dim(0); });
  if (removed == 0 || parts.empty()) return no_match();
  return editor.replace(join, editor.copy(join, parts).output());
}

Outcome merge_concatenations(Op outer, Editor& editor) {
  for (int i = 0; i < outer.input_count(); ++i) {
    const Op inner = private_source_of(outer.input(i));
    if (!inner.is(OpCode::Concatenation) || axis_of(inner) != axis_of(outer)) continue;
    if (!only_joins(inner) || !only_joins(outer)) return decline("it changes the scale");
    std::vector<Tensor> parts = outer.inputs();
    const std::vector<Tensor> inner_parts = inner.inputs();
    parts.insert(parts.erase(parts.begin() + i), inner_parts.begin(), inner_parts.end());
    return editor.replace(outer, editor.copy(outer, parts).output());
  }
  return no_match();
}

// A dense block joins all its earlier results again for each layer, soon more of them than XNNPACK takes.
Outcome extend_earlier_concatenation(Op join, Editor& editor) {
  constexpr int most_searched_readers = 64;
  if (join.input(0).use_count() > most_searched_readers || !editor.runtimes().has_too_many_inputs(join))
    return no_match();
  std::vector<Tensor> parts = join.inputs();
  Op earlier;
  for (const auto& [op, index] : parts.front().uses()) {
    if (index != 0 || !op.is(OpCode::Concatenation) || op.input_count() >= join.input_count() || !is_ranked(op))
      continue;
    const bool is_prefix =
        axis_of(op) == axis_of(join) && std::ranges::equal(op.inputs(), std::span(parts).first(op.input_count()));
    if (is_prefix && op.input_count() > (earlier ? earlier.input_count() : 1) && only_joins(op)) earlier = op;
  }
  if (!earlier || !only_joins(join)) return no_match();
  if (!editor.allowance().reserve(std::array{earlier, join}, earlier.output().type().byte_size())) {
    return decline("it would raise the peak of activation memory");
  }
  parts.erase(parts.begin() + 1, parts.begin() + earlier.input_count());
  parts.front() = earlier.output();
  return editor.replace(join, editor.copy(join, parts).output());
}

struct Part {
  Tensor whole;
  Selection selection;
};

std::optional<Part> part_behind(Tensor tensor) {
  constexpr int most_searched_results = 64;
  const Op op = source_of(tensor);
  for (int i = 0; op && i < std::min(op.output_count(), most_searched_results); ++i) {
    if (op.output(i) != tensor) continue;
    if (auto selection = Selection::of(op, i)) return Part{op.input(data_index(op)), std::move(*selection)};
  }
  return std::nullopt;
}

// concatenate(x[0:a], x[a:b], x[b:]) -> x
Outcome rejoin_slices(Op join, Editor& editor) {
  const auto first = part_behind(join.input(0));
  if (!first || !only_joins(join) || first->whole.shape() != join.output().shape()) return no_match();
  const int axis = axis_of(join).value();
  std::int64_t end = 0;
  for (const Tensor input : join.inputs()) {
    const auto part = part_behind(input);
    if (!part || part->whole != first->whole) return no_match();
    const Selection& taken = part->selection;
    if (!taken.has_unit_strides() || !taken.takes_whole_except({axis}) || taken[axis].begin != end) {
      return decline("the parts are not in their old order");
    }
    end += taken[axis].count;
  }
  if (first->whole.shape().dim(axis).dynamic) return no_match();
  return editor.replace(join, first->whole);
}

// Joining all that an UNPACK gives puts the unpacked axis before the joined one.
Outcome rejoin_unpacked(Op join, Editor& editor) {
  const Op unpack = source_of(join.input(0));
  if (!unpack.is(OpCode::Unpack) || !only_joins(join) || !keeps_encoding(unpack)) return no_match();
  if (unpack.outputs() != join.inputs()) return decline("it does not join all parts in their order");

  const Tensor x = unpack.input(0);
  const int from = axis_of(unpack).value();
  std::vector<int> axes = Permutation::identity(x.shape().rank()).axes();
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + axis_of(join).value(), from);
  Rearrangement direct(x.type(), unpack);
  direct.then(Layout(x.shape().rank(), axes));
  if (join.is(OpCode::Concatenation)) direct.then_reshape(join.output().shape());

  const bool unpack_goes = std::ranges::all_of(join.inputs(), [](Tensor part) { return part.use_count() == 1; });
  if (!direct.is_possible() || direct.cost().ops > (unpack_goes ? 2 : 1))
    return decline("it would take more operators");
  return editor.replace(join, direct.build(editor, x));
}

// Which cell of each block of an image a part takes, counted row by row.
std::optional<std::int64_t> cell_of(const Part& part, std::int64_t block) {
  const Selection& taken = part.selection;
  for (const int axis : {1, 2}) {
    const Dim size = part.whole.shape().dim(axis);
    if (size.dynamic || taken[axis].count * block != size.size || taken[axis].begin >= block) return std::nullopt;
    if (taken[axis].count > 1 && taken[axis].stride != block) return std::nullopt;
  }
  if (!taken.takes_whole_except({1, 2})) return std::nullopt;
  return (taken[1].begin * block) + taken[2].begin;
}

// Rows and columns are often picked in two steps, of which the first is shared.
std::optional<Part> part_of_first_whole(Tensor tensor) {
  const auto part = part_behind(tensor);
  const auto outer = part && !part->selection.has_unit_strides() ? part_behind(part->whole) : std::nullopt;
  return outer && !outer->selection.has_unit_strides() ? Part{outer->whole, outer->selection.then(part->selection)}
                                                       : part;
}

Outcome recognize_space_to_depth(Op join, Editor& editor) {
  constexpr int block = 2;
  if (join.input_count() != block * block || join.output().shape().rank() != 4 || axis_of(join) != 3) return no_match();
  Tensor x;
  Ints cells;
  for (const Tensor input : join.inputs()) {
    const auto part = input.use_count() == 1 ? part_of_first_whole(input) : std::nullopt;
    const auto cell = part ? cell_of(*part, block) : std::nullopt;
    if (!cell || (x && part->whole != x) || std::ranges::count(cells, *cell) > 0) return no_match();
    x = part->whole;
    cells.push_back(*cell);
  }
  const Dim channels = x.shape().dim(3);
  if (!only_joins(join) || channels.dynamic) return no_match();
  const auto build = [&] { return editor.op(OpCode::SpaceToDepth, {x}, Attributes().set(attr::block_size, block)); };
  if (std::ranges::is_sorted(cells)) return editor.replace(join, build());

  // The GATHER that restores another order is only worth having if it then folds into weights.
  const auto readers = trace_downstream(join.output(), [](Op op) { return op.is(OpCode::Pad); });
  const auto can_reorder = [&](const WeightedOp& layer) {
    return layer.is_dense() && !layer.obstacle_to_copying(editor.allowance());
  };
  if (!readers || !std::ranges::all_of(readers->layers, can_reorder)) return decline("the cells are in another order");
  Ints order;
  for (const std::int64_t cell : cells) {
    for (std::int64_t i = 0; i < channels.size; ++i) order.push_back((cell * channels.size) + i);
  }
  return editor.replace(join,
                        editor.op(OpCode::Gather, {build(), editor.ints(order)}, Attributes().set(attr::axis, 3)));
}

// concatenate(a * 2, b * 3) -> concatenate(a, b) * [2, ..., 3, ...]
Outcome join_scalar_operations(Op join, Editor& editor) {
  const Op first = private_source_of(join.input(0));
  if (!Affine::of(first) || !only_joins(join)) return no_match();
  const int axis = axis_of(join).value();
  const Shape& shape = join.output().shape();
  if (shape.dim(axis).dynamic || shape.rank() > highest_broadcast_rank || join.input_count() < 2) return no_match();

  std::vector<Tensor> parts;
  std::vector<float> values;
  for (const Tensor input : join.inputs()) {
    const Op op = private_source_of(input);
    const auto operation =
        op.is(first.code()) && op.attributes() == first.attributes() ? scalar_operation(op) : std::nullopt;
    if (!operation || (operation->scalar_first && !has_trait(op, Trait::Commutative))) return no_match();
    if (shape[axis] * std::int64_t{sizeof(float)} > editor.allowance().max_growth())
      return decline("the constant would be too long");
    parts.push_back(operation->x);
    values.insert(values.end(), input.shape()[axis], operation->scalar);
  }
  std::vector<Dim> dims(shape.rank() - axis, 1);
  dims.front() = shape[axis];
  return editor.replace(
      join, editor.copy(first, {editor.copy(join, parts).output(), editor.floats(Shape(dims), values)}).output());
}

}  // namespace

Rules concatenation_rules() {
  const std::vector<OpCode> join{OpCode::Concatenation};
  return {
      {"remove-empty-parts", "Drops the inputs of a CONCATENATION that have no elements", join, remove_empty_parts},
      {"rejoin-slices", "Replaces a tensor's parts, joined in their order, by the tensor", join, rejoin_slices},
      {"rejoin-unpacked",
       "Turns UNPACK, then CONCATENATION or PACK, into a reshape or transpose",
       {OpCode::Concatenation, OpCode::Pack},
       rejoin_unpacked},
      {"recognize-space-to-depth", "Turns four joined slices of stride two into SPACE_TO_DEPTH", join,
       recognize_space_to_depth},
      {"merge-concatenations", "Makes one CONCATENATION of nested ones", join, merge_concatenations},
      {"extend-earlier-concatenation", "Has a wide CONCATENATION start from an earlier one of its first inputs", join,
       extend_earlier_concatenation, Late},
      {"join-scalar-operations", "Does the same arithmetic on all inputs of a CONCATENATION once, after it", join,
       join_scalar_operations, Late},
  };
}

}  // namespace tflpipe::optimize
