#pragma once

// What makes one form of a graph better than another. Fewer operators is not enough: one that TFLite Micro lacks stops
// the model from running there, and one that XNNPACK lacks runs on a plain kernel and cuts the delegated graph in two.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "tflpipe/graph.h"

namespace tflpipe::optimize {

/// The most inputs of a CONCATENATION, and outputs of a SPLIT, that XNNPACK takes.
inline constexpr int widest_delegated_concatenation = 5;
inline constexpr int widest_delegated_split = 4;
/// The most inputs of a CONCATENATION that TFLite Micro takes.
inline constexpr int widest_micro_concatenation = 10;
/// The highest rank that every runtime's kernels broadcast, and transpose.
inline constexpr int highest_broadcast_rank = 4;
inline constexpr int highest_transpose_rank = 5;

/// Whether TFLite Micro has this kernel. It answers for the operators that rewrites add, and says yes for most others.
bool runs_on_micro(OpCode code, DType dtype);

/// Why an operator of this kind must not take the place of `replaced`; nothing if it may.
std::optional<std::string> objection_to(OpCode code, DType dtype, std::span<const Op> replaced,
                                        const Attributes& attributes = {});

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
