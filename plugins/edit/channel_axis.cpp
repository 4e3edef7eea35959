#include "channel_axis.h"

#include <deque>
#include <unordered_set>

#include "ops/axis_map.h"

namespace tflpipe::edit {
namespace {

/// Axis `i` of the operator's result is axis `p[i]` of its data. Nothing if it mixes the axes up.
std::optional<Permutation> axis_order(Op op) {
  if (op.is(OpCode::Transpose)) return constant_permutation(op);
  // Keeping the rank is enough where only masks, or axes named at run time, stand in the way of a map.
  const bool keeps_axes =
      axis_map(op) || (definition_of(op.code()).axes.form != Axes::Unknown && !op.is(OpCode::Gather));
  return keeps_axes ? std::optional(Permutation::identity(4)) : std::nullopt;
}

}  // namespace

std::optional<int> channel_axis(Side side, Tensor edge) {
  // Axis `i` of each tensor is axis `order[i]` of the edge.
  std::deque<std::pair<Tensor, Permutation>> pending{{edge, Permutation::identity(4)}};
  std::unordered_set<Op> seen;
  for (; !pending.empty(); pending.pop_front()) {
    const auto [tensor, order] = pending.front();
    if (!tensor || tensor.shape().rank() != 4) continue;
    for (const Use use : side == Side::Input ? tensor.uses() : std::vector{Use{tensor.producer()}}) {
      if (!use.op || !seen.insert(use.op).second) continue;
      if (has_property(use.op, Property::TakesPictures)) return order[3];
      const std::optional<Permutation> step = axis_order(use.op);
      if (!step || step->rank() != 4) continue;
      const Permutation next = order.then(side == Side::Input ? *step : step->inverse());
      for (const Tensor beyond : side == Side::Input ? use.op.outputs() : use.op.inputs())
        pending.emplace_back(beyond, next);
    }
  }
  return std::nullopt;
}

}  // namespace tflpipe::edit
