#pragma once

// Operators that only move data, as copies between strided views.

#include <optional>
#include <vector>

#include "kernels/strided.h"
#include "tflpipe/graph.h"

namespace tflpipe {

/// The two views have the same sizes.
struct Copy {
  /// In place of an input: one element that holds the output's zero point, or 0.
  static constexpr int real_zero = -1;
  /// In place of an input: what earlier copies have written to the output.
  static constexpr int own_output = -2;

  int input = 0;
  StridedView from;
  StridedView to;
  int output = 0;
};
using Copies = std::vector<Copy>;

/// The copies that fill the outputs, in order, at the graph's present shapes. None is empty. Reshapes, slices,
/// transposes, reversals, joins, splits, pads, tiles, broadcasts and moves between space and depth have them. Gives
/// nothing for other operators, and where bounds, axes or margins are computed at run time.
std::optional<Copies> resolve_copies(Op op);

}  // namespace tflpipe
