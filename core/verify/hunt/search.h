#pragma once

// Runs both sides of one region on the inputs at its edges.

#include <map>
#include <optional>
#include <string>

#include "verify/hunt/contrast.h"
#include "verify/hunt/edge_inputs.h"
#include "verify/hunt/reach.h"
#include "verify/hunt/steering.h"

namespace tflpipe::hunt {

/// What running operators costs, in the multiply-accumulates that take as long.
double cost_of(std::span<const Op> ops, double scale = 1);

/// What a search may spend, and what it has tried.
struct Effort {
  double allowed = 0;
  double spent = 0;
  /// How many inputs of each kind.
  std::map<std::string, std::size_t, std::less<>> inputs{};
};

struct Finding {
  /// Of the input; see `EdgeInputs::kind`.
  std::string_view kind;
  std::string difference;
  /// Those of the region's sources.
  Region::Values values;
};

class Search {
 public:
  /// Values are chosen for the data of `approach`: within `reach`, or without one anywhere in their types.
  Search(const Region& region, Approach approach, Reach* reach, const Trial& trial, Contrast contrast,
         const Evaluator& old_evaluator);

  /// False if no source holds numbers that may be chosen.
  explicit operator bool() const { return !slots_.empty(); }
  bool has_tried_all_values() const { return has_tried_all_values_; }
  /// The cost of one input, at small sizes.
  double cost() const { return cost_at(small_slots()); }

  /// Small sizes are cheap, but a pass may count on the real ones. So what this finds is only a suspicion.
  /// Inputs of the kind `first` come first, and are tried whatever they cost.
  std::optional<Finding> at_small_sizes(Effort& effort, std::string_view first = {});
  std::optional<Finding> at_real_sizes(Effort& effort, std::string_view first = {});

 private:
  std::vector<Slot> small_slots() const;
  double cost_at(const std::vector<Slot>& slots) const;
  /// Throws ModelError if the old side refuses the first input at other sizes than the real ones.
  std::optional<Finding> run(const std::vector<Slot>& slots, Effort& effort, std::string_view first);
  /// Runs the approach. False if it gives values that no formula need bear.
  bool derive_sources(Region::Values& values) const;

  const Region& region_;
  Approach approach_;
  const Trial& trial_;
  Contrast contrast_;
  const Evaluator& old_evaluator_;
  /// The approach, the old side and the new.
  std::vector<Op> ops_;
  Readers readers_;
  std::vector<Slot> slots_;
  Region::Values fixed_;
  std::optional<Steering> steering_;
  /// How many there are, if they are to be tried.
  std::size_t all_values_ = 0;
  bool has_tried_all_values_ = false;
};

}  // namespace tflpipe::hunt
