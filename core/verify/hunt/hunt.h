#pragma once

// Samples catch a pass that is wrong everywhere. The hunt looks for one that is wrong on ties, at a clamp or past a
// threshold, by giving each changed region such values at its own inputs.
//
// It first tries any values that the inputs' types hold, at small sizes, which is cheap. A difference there is only a
// suspicion, since a pass may know what the graph before the region can produce. It is a fault if it shows again on
// values that this graph does produce, at the real sizes.

#include <map>
#include <span>
#include <string>
#include <utility>

#include "tflpipe/value.h"
#include "verify/comparison.h"
#include "verify/promises.h"

namespace tflpipe::hunt {

/// What has been tried, for the report.
struct Record {
  /// The changed regions, those of them that were given edge inputs, and those that were given all values.
  std::size_t regions = 0;
  std::size_t tried = 0;
  std::size_t exhausted = 0;
  /// Those that only move data, where any input shows any fault.
  std::size_t only_move = 0;
  /// Those that are the same operators on the same numbers as one that was tried.
  std::size_t alike = 0;
  /// Those that differ only on values, or at sizes, that the graph before them was not seen to give.
  std::size_t harmless = 0;
  std::map<std::string, std::size_t, std::less<>> inputs{};

  void add(const Record& other);
  Value report() const;
};

/// `pairs` are tensors of the old model with those of the new that must equal them. `trial` is one of the old model,
/// and `evaluator` is for the new. Throws Counterexample.
Record hunt_step(const Promises& promises, std::span<const std::pair<Tensor, Tensor>> pairs, const Trial& trial,
                 const Evaluator& evaluator, const Tolerance& tolerance);

}  // namespace tflpipe::hunt
