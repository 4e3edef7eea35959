#pragma once

#include <cstdint>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::optimize {

/// How an operator can turn the last bit of a float into a whole step, mildest first.
enum class Discontinuity : std::uint8_t {
  None,
  /// FLOOR, a CAST to an integer, a comparison, ARG_MAX. A model can count on the outcome only where every runtime
  /// computes the same float, as in `floor(index / 41)`. No two add up a layer's products alike.
  Decision,
  /// QUANTIZE or a dynamic-range kernel. Among so many values some always flip, and flip more in the next layer.
  Quantizer,
};

/// The worst in any graph.
Discontinuity worst_discontinuity(const Model& model);

/// Finds the operators of a graph that must round just as they do, because they lead to a discontinuity.
class RoundingGuard {
 public:
  /// What goes to a subgraph, a variable or (if `is_called`) the caller is taken to meet the model's `worst` one.
  RoundingGuard(Graph graph, Discontinuity worst, bool is_called)
      : graph_(graph), worst_(worst), is_called_(is_called) {}

  /// Call after edits. Until then an active guard protects whatever they made.
  void search();
  /// Whether the last search found anything to protect.
  bool is_active() const { return is_active_; }
  bool protects(Op op) const;

 private:
  Graph graph_;
  Discontinuity worst_;
  bool is_called_;
  bool is_active_ = false;
  /// By the id of a result, which outlives most edits of its operator.
  std::vector<bool> is_protected_;
};

}  // namespace tflpipe::optimize
