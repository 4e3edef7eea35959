#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe::optimize {

/// What rewrites may spend on one graph. Activation memory may not pass the peak that the graph came with.
class Allowance {
 public:
  Allowance(Graph graph, std::int64_t max_growth);

  /// The bytes of constants that one rewrite may add to the file.
  std::int64_t max_growth() const { return max_growth_; }
  /// Sets `bytes` of memory aside from the first of `ops` to run until the last, if the peak allows it.
  bool reserve(std::span<const Op> ops, std::int64_t bytes);
  /// Call after other edits: the next reservation then measures the graph afresh.
  void forget_reservations() { step_of_.clear(); }

 private:
  void measure();

  Graph graph_;
  std::int64_t max_growth_;
  std::int64_t peak_ = 0;
  /// By operator id, and by step.
  std::vector<int> step_of_;
  std::vector<std::int64_t> live_bytes_;
};

}  // namespace tflpipe::optimize
