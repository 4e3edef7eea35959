#include "ops/axis_map.h"

#include <algorithm>
#include <numeric>

namespace tflpipe {
namespace {

/// Such an operator takes any number of inputs alike.
bool joins(Op op) { return definition_of(op.code()).data.all_from == 0 && has_trait(op.code(), Trait::MovesData); }

/// Some options add, drop or regroup axes.
bool regroups_axes(Op op) {
  if (op.is(OpCode::Gather)) return op.input(1).shape().rank() != 1 || op.get(attr::batch_dims) != 0;
  return op.is(OpCode::StridedSlice) &&
         ((op.get(attr::ellipsis_mask) | op.get(attr::new_axis_mask) | op.get(attr::shrink_axis_mask)) != 0 ||
          op.input(1).shape().element_count() != op.input(0).shape().rank());
}

}  // namespace

int data_index(Op op) { return definition_of(op.code()).axes.input == 0 ? 1 : 0; }

std::optional<std::vector<std::int64_t>> named_axes(Op op) {
  const Axes where = definition_of(op.code()).axes;
  const Tensor listed = where.form == Axes::InInput ? op.input(where.input) : Tensor();
  const Shape& shape = (op.is(OpCode::Pack) ? op.output() : op.input(data_index(op))).shape();
  const bool is_known = where.form == Axes::InOption || (listed.is_constant() && is_integer(listed.dtype()));
  if (!is_known || shape.rank() == 0) return std::nullopt;
  std::vector<std::int64_t> axes = listed ? listed.value().to_ints() : std::vector<std::int64_t>{op.get(attr::axis)};
  for (std::int64_t& axis : axes) axis = shape.normalize(axis);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

std::optional<int> axis_of(Op op) {
  const auto axes = named_axes(op);
  return axes && axes->size() == 1 ? std::optional<int>(axes->front()) : std::nullopt;
}

std::optional<AxisMap> axis_map(Op op) {
  AxisMap map{has_trait(op, Trait::Elementwise) ? Axes{Axes::Alike} : definition_of(op.code()).axes};
  if (map.form == Axes::Unknown || !op.output() || regroups_axes(op)) return std::nullopt;

  const bool takes_all = map.form == Axes::Alike || joins(op);
  map.operands.resize(takes_all ? op.input_count() : 1);
  std::iota(map.operands.begin(), map.operands.end(), data_index(op));
  map.rank = (takes_all ? op.output() : op.input(data_index(op))).shape().rank();
  if (map.rank == 0) return std::nullopt;

  if (map.form == Axes::Last) map.along = {map.rank - 1};
  if (map.form == Axes::InOption || map.form == Axes::InInput) {
    auto axes = named_axes(op);
    if (!axes) return std::nullopt;
    map.along = std::move(*axes);
    map.drops_axes = op.output().shape().rank() < map.rank;
  }
  return map;
}

}  // namespace tflpipe
