#include "layout.h"

#include <algorithm>

#include "ops/definition.h"
#include "ops/shapes.h"
#include "targets/operands.h"
#include "tflpipe/facts.h"

namespace tflpipe::onnx {
namespace {

bool is_unit(Dim dim) { return dim == Dim(1); }

Ints without_units(const Shape& shape, const Layout& layout) {
  Ints axes;
  for (const int axis : layout.axes()) {
    if (!is_unit(shape.dim(axis))) axes.push_back(axis);
  }
  return axes;
}

/// The axes that span the same elements before and after a reshape.
struct Group {
  Ints source;
  Ints result;
};

// Two shapes with one dynamic axis each grow together, so present sizes show where their products meet.
std::optional<std::vector<Group>> match_axes(const Shape& source, const Shape& result) {
  const Ints from = without_units(source, natural(source));
  const Ints to = without_units(result, natural(result));
  std::vector<Group> groups(1);
  Dim taken;
  Dim given;
  for (std::size_t i = 0, j = 0; i < from.size() || j < to.size();) {
    const bool behind = std::pair(taken.size, taken.dynamic) <= std::pair(given.size, given.dynamic);
    if (j == to.size() || (i < from.size() && behind)) {
      taken = taken * source.dim(static_cast<int>(from[i]));
      groups.back().source.push_back(from[i++]);
    } else {
      given = given * result.dim(static_cast<int>(to[j]));
      groups.back().result.push_back(to[j++]);
    }
    if (taken == given) groups.emplace_back();
  }
  if (taken != given) return std::nullopt;
  groups.pop_back();
  return groups;
}

}  // namespace

int position_of(std::int64_t axis, const Layout& layout) {
  return layout.inverse()[Shape().padded_to(layout.rank()).normalize(axis)];
}

Ints positions_of(const Ints& axes, const Layout& layout) {
  Ints positions;
  for (const std::int64_t axis : axes) positions.push_back(position_of(axis, layout));
  return positions;
}

bool same_order(const Shape& shape, const Layout& a, const Layout& b) {
  return without_units(shape, a) == without_units(shape, b);
}

Layout without_axes(const Layout& layout, const Ints& axes) {
  Ints rest;
  for (const int axis : layout.axes()) {
    if (std::ranges::count(axes, axis) > 0) continue;
    rest.push_back(axis - std::ranges::count_if(axes, [&](std::int64_t gone) { return gone < axis; }));
  }
  return *Layout::of(rest);
}

std::optional<Ints> reshape_sizes(const Shape& shape) {
  if (!shape.has_rank()) return std::nullopt;
  Ints sizes = open_sizes(shape);
  const auto unknown = std::ranges::count(sizes, -1);
  if (unknown > 1 || (unknown == 1 && std::ranges::count(sizes, 0) > 0)) return std::nullopt;
  return sizes;
}

std::optional<Layout> layout_after_reshape(const Shape& source, const Layout& layout, const Shape& result) {
  if (same_order(source, layout, natural(source))) return natural(result);
  if (!reshape_sizes(source) || !reshape_sizes(result) || source.element_count() == 0) return std::nullopt;
  const auto groups = match_axes(source, result);
  if (!groups) return std::nullopt;

  const Ints held = without_units(source, layout);
  Ints order;
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (is_unit(result.dim(axis))) order.push_back(axis);
  }
  for (auto next = held.begin(); next != held.end();) {
    const auto group = std::ranges::find_if(*groups, [&](const Group& candidate) {
      return std::ssize(candidate.source) <= held.end() - next &&
             std::equal(candidate.source.begin(), candidate.source.end(), next);
    });
    if (group == groups->end()) return std::nullopt;
    order.insert(order.end(), group->result.begin(), group->result.end());
    next += std::ssize(group->source);
  }
  const auto found = Layout::of(order);
  return found && result.rank() == 4 && same_order(result, *found, nchw()) ? nchw() : found;
}

bool reaches(Tensor tensor, const std::function<bool(Op)>& is_goal) {
  constexpr std::size_t most_tensors = 32;
  std::vector heirs{tensor};
  for (std::size_t i = 0; i < std::min(heirs.size(), most_tensors); ++i) {
    for (const Use& use : heirs[i].uses()) {
      if (is_goal(use.op)) return true;
      const bool passes_layout = has_trait(use.op, Trait::Elementwise) || targets::splits(use.op) ||
                                 definition_of(use.op.code()).axes.form == Axes::Margins ||
                                 use.op.is_any({OpCode::Slice, OpCode::StridedSlice, OpCode::Concatenation});
      if (!passes_layout) continue;
      for (const Tensor result : use.op.outputs()) {
        if (result.shape().rank() == 4) heirs.push_back(result);
      }
    }
  }
  return false;
}

bool feeds_convolution(Tensor tensor) {
  return tensor.shape().rank() == 4 && reaches(tensor, [](Op op) { return window_of(op).has_value(); });
}

}  // namespace tflpipe::onnx
