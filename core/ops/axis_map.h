#pragma once

// What an operator does to each axis of its data, for the passes that reorder, cut or rescale along axes.

#include <algorithm>

#include "ops/definition.h"

namespace tflpipe {

/// Every axis but those in `along` runs through to the results, in its order: the operator may pad, cut or repeat
/// it, but combines no values across it.
struct AxisMap : Axes {
  /// The inputs that have the axes.
  std::vector<int> operands{};
  /// The axes are those of its data; if it has several such inputs, those of its result.
  int rank = 0;
  /// The axes that it joins, splits, picks from, reduces or normalises, sorted.
  std::vector<std::int64_t> along{};
  /// Its results lack those.
  bool drops_axes = false;

  bool works_along(int axis) const { return std::ranges::binary_search(along, axis); }
};

/// Nothing for an operator that gives its axes fixed meanings or regroups them, whose axes are only known at run time,
/// or that has none.
std::optional<AxisMap> axis_map(Op op);

/// The input that an operator with `Axes` works on: the first, unless that names the axis.
int data_index(Op op);
/// The axes that an operator names in an option or an input, counted from the front, sorted and each once.
std::optional<std::vector<std::int64_t>> named_axes(Op op);
/// The same, for one that names one.
std::optional<int> axis_of(Op op);

}  // namespace tflpipe
