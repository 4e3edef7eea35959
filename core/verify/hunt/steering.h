#pragma once

// Values that are chosen for one term of a sum say nothing of the sum: zeros from a layer, added to a residual stream
// or a table of positions, are no flat row. Steering takes the other terms off the chosen values, so that these arrive.

#include <span>
#include <vector>

#include "verify/hunt/edge_inputs.h"
#include "verify/hunt/reach.h"

namespace tflpipe::hunt {

class Steering {
 public:
  Steering(const Approach& approach, const Region& region, std::span<const Slot> slots);

  /// Changes the values of slots, within their bounds. Throws ModelError.
  void apply(Region::Values& values, const OpRunner& run) const;

 private:
  /// The moves and sums by which a slot, and nothing else that follows from it, gets to a sum.
  struct Route {
    Slot slot;
    std::vector<Op> ops;
  };

  void steer(const Route& route, Region::Values& values, const OpRunner& run) const;

  /// The approach.
  std::vector<Op> ops_;
  std::vector<Route> routes_;
};

}  // namespace tflpipe::hunt
