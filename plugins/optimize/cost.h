#pragma once

// What it costs to move data, by which layouts and chains of views are chosen.

#include <cstdint>

#include "tflpipe/graph.h"

namespace tflpipe::optimize {

/// The highest rank that every runtime's kernels broadcast and transpose.
inline constexpr int highest_broadcast_rank = 4;

/// The price of moving data about.
struct Cost {
  /// In units of one byte transposed.
  std::int64_t weight = 0;
  int ops = 0;

  /// For what no runtime could do. Many of these still add up within range.
  static Cost prohibitive() { return {std::int64_t{1} << 42, 0}; }
  static Cost of_transpose(std::int64_t bytes);
  static Cost of_reshape(std::int64_t bytes);
  /// Of a TRANSPOSE, or an operator that reshapes.
  static Cost of(Op view);

  Cost& operator+=(Cost other) {
    weight += other.weight;
    ops += other.ops;
    return *this;
  }
  /// Lighter, with no more operators.
  bool improves_on(Cost other) const { return weight < other.weight && ops <= other.ops; }
};

}  // namespace tflpipe::optimize
