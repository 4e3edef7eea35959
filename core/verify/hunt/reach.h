#pragma once

// What values the graph before a tensor can give it.
//
// A range comes from running each operator's own kernel at the ends of its inputs' ranges, so no operator needs a rule.
// A range says nothing of whole numbers, of rows that add up to 1, or of two tensors that follow from each other. Such
// tensors are not *free*: they get their values by running the operators that make them.

#include <optional>
#include <unordered_map>
#include <vector>

#include "verify/hunt/intervals.h"
#include "verify/region.h"

namespace tflpipe::hunt {

/// What the operator's fused activation, if it has one, leaves of a range.
Interval after_activation(Op op, const Interval& interval);

/// The operators that make a region's sources from free tensors.
struct Approach {
  /// In the order of execution.
  std::vector<Op> ops{};
  /// Where values may be chosen, and the other tensors that are read, which keep the values of a trial.
  std::vector<Tensor> data{};
  std::vector<Tensor> fixed{};
};

class Reach {
 public:
  /// All three are of the model before a step. `trial` stands in for what cannot be run.
  Reach(Regions& regions, const Evaluator& evaluator, const Trial& trial)
      : regions_(regions), evaluator_(evaluator.fork()), trial_(trial) {}

  const Intervals& intervals(Tensor tensor) { return facts(tensor).intervals; }
  /// Nothing if free tensors lie too far back.
  std::optional<Approach> approach(const Region& region);

 private:
  struct Facts {
    Intervals intervals;
    /// For a free tensor, whose elements can each be anywhere in their range: the input or the layer's result from
    /// which it has that freedom.
    Tensor origin{};
  };

  const Facts& facts(Tensor tensor);
  /// The varying tensors whose facts those of `tensor` follow from.
  std::vector<Tensor> premises(Tensor tensor);
  Facts derive(Tensor tensor, const std::vector<Tensor>& inputs);
  Facts of_graph_input(Tensor input, const std::vector<Tensor>& arguments);
  std::optional<Facts> of_layer(Op op, const std::vector<Tensor>& inputs);
  std::optional<Facts> of_function(Op op, const std::vector<Tensor>& inputs);
  Facts of_selection(Tensor result, const std::vector<Tensor>& inputs);
  Facts by_running(Tensor result, const std::vector<Tensor>& inputs);
  Tensor origin_through(Tensor result, const std::vector<Tensor>& inputs);
  Interval seen(Tensor tensor) const;
  bool can_run(Op op) const { return op && !op.has_effects() && trial_.failure(op) == nullptr; }

  Regions& regions_;
  Evaluator evaluator_;
  const Trial& trial_;
  std::unordered_map<Tensor, Facts> facts_;
};

}  // namespace tflpipe::hunt
