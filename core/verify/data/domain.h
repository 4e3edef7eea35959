#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe::data {

/// The values of a tensor that its readers accept.
struct Domain {
  /// Set for a shape, an axis or the like: the values that agree with the shapes stored in the graph.
  std::optional<std::vector<std::int64_t>> exactly{};
  /// Set for indices: element `i` must be a whole number from 0 to below `limits[i % limits.size()]`.
  std::vector<std::int64_t> limits{};
  /// Indices that must not fall.
  bool sorted = false;
  /// A divisor, or the argument of a root or logarithm.
  bool positive = false;
};

/// Looks at the tensor's readers, also past operators that only move or convert its values and into subgraphs.
Domain domain_of(Tensor tensor);

/// Whether a root, a logarithm or a division reads it, so that its smallest values matter as much as its largest.
bool is_steep_at_zero(Tensor tensor);

}  // namespace tflpipe::data
