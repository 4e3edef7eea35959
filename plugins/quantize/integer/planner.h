#pragma once

#include <optional>
#include <string>

#include "calibration/statistics.h"
#include "integer/variables.h"
#include "settings.h"

namespace tflpipe::quantizer {

/// Whether the operator computes with float32 values, rather than only converting them.
bool works_in_float(Op op);

/// Decides which operators of a float model get integer kernels, and of which type.
class Planner {
 public:
  /// Keeps references to all that it is given.
  Planner(const Model& model, const Statistics& statistics, const Settings& settings, const OpSet& excluded);

  /// Why the operator cannot work on `dtype`; nothing if it can.
  std::optional<std::string> obstacle(Op op, DType dtype) const;
  /// The layers that can work on `dtype`.
  Plan layers(DType dtype) const;
  /// Adds the operators that only move data. Each takes the narrower of the types that its data arrives in and is
  /// wanted in, so that no value is rounded just to be moved.
  Plan complete(const Plan& layers) const;

  /// Whether one scale for the operator's result would leave one of its operands only a few steps.
  bool joins_unlike_parts(Op op) const;

 private:
  bool joins_unlike_parts(Op op, float fewest_steps) const;
  OpSet float_followers(const std::vector<Op>& followers) const;
  bool follows_neighbours(Op op) const;
  std::optional<std::string> data_obstacle(Op op) const;
  /// For each follower in the graph, the bits that it should work in.
  std::map<OpId, int> follower_widths(Graph graph, const Plan& layers) const;
  void assign(Plan& plan, const std::vector<Op>& ops, int width) const;

  const Model& model_;
  const Statistics& statistics_;
  const Settings& settings_;
  const OpSet& excluded_;
  std::vector<VariableOps> variables_;
};

}  // namespace tflpipe::quantizer
