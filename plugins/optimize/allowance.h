#pragma once

#include <cstdint>
#include <span>
#include <unordered_set>
#include <vector>

#include "rounding_guard.h"
#include "tflpipe/model.h"

namespace tflpipe::optimize {

/// What rewrites may add to the file.
class GrowthLimit {
 public:
  GrowthLimit(const Model& model, std::int64_t bytes);

  /// For one rewrite.
  std::int64_t bytes() const { return bytes_; }
  /// Whether another tensor, in any graph, keeps this constant's bytes in the file for some other kind of operator.
  /// Operators of one kind get the same edits, and their new constants are stored once.
  bool is_kept_elsewhere(Tensor constant) const { return kept_.contains(constant.stored_bytes().data()); }

 private:
  std::int64_t bytes_;
  std::unordered_set<const std::byte*> kept_;
};

/// What rewrites may spend on one graph. Activation memory may not pass the peak that the graph came with.
class Allowance {
 public:
  Allowance(Graph graph, const GrowthLimit& growth, const RoundingGuard& rounding);

  /// The bytes of constants that one rewrite may add to the file.
  std::int64_t max_growth() const { return growth_.bytes(); }
  /// The share of a constant's bytes that leaves the file with one of its readers.
  std::int64_t bytes_freed(Tensor constant) const;
  /// The bytes that the file gains if one reader of a constant, which may lie behind a DEQUANTIZE, gets an edited copy.
  std::int64_t bytes_to_copy(Tensor tensor) const;
  /// For a rule that changes how other operators round than the one that it is offered.
  bool may_round(Op op) const { return !rounding_.protects(op); }
  /// Sets `bytes` of memory aside from the first of `ops` to run until the last, if the peak allows it.
  bool reserve(std::span<const Op> ops, std::int64_t bytes);
  /// Call after other edits: the next reservation then measures the graph afresh.
  void forget_reservations() { step_of_.clear(); }

 private:
  void measure();

  Graph graph_;
  const GrowthLimit& growth_;
  const RoundingGuard& rounding_;
  std::int64_t peak_ = 0;
  /// By operator id, and by step.
  std::vector<int> step_of_;
  std::vector<std::int64_t> live_bytes_;
};

}  // namespace tflpipe::optimize
