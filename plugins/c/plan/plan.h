#pragma once

// When each row of each node is computed, and where everything lies in the arena.
//
// The nodes are cut into chains of neighbours. A chain runs row by row, each row once, just before it is needed, so a
// tensor that stays inside it takes a ring of a few rows. What leaves a chain may lie on the rows of its input that it
// is done with. Of the cuts that reach the lowest peak, the one with the fewest nodes in chains is taken.

#include <unordered_map>

#include "program.h"

namespace tflpipe::c {

/// The nodes from `first` to `last`.
struct Chain {
  int first = 0;
  int last = 0;
  /// The node of each call, which computes that node's next band. Empty if the only node takes all rows at once.
  std::vector<int> calls{};
};

struct Home {
  std::int64_t offset = 0;
  /// Rows in its ring, or 0 if it is whole.
  std::int64_t slots = 0;
};

struct Plan {
  std::vector<Chain> chains;
  /// For each tensor that is no view and no constant.
  std::unordered_map<Tensor, Home> homes;
  /// Offsets, for each node and each state.
  std::vector<std::int64_t> scratch;
  std::vector<std::int64_t> states;
  std::int64_t arena = 0;
  /// The chain during which the most bytes live.
  int fullest = 0;
};

/// Also settles the order of the nodes and their bands. With `is_frugal`, those are as thin as can be.
Plan plan_arena(Program& program, bool is_frugal);

}  // namespace tflpipe::c
