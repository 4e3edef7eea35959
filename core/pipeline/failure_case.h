#pragma once

// From a failed verification to the smallest text case that shows it: the graph is cut down, its inputs are made
// smaller and their elements zero, for as long as the pass, run again, still fails on what is left.

#include <optional>
#include <string>

#include "pipeline/step_state.h"
#include "verify/counterexample.h"

namespace tflpipe {

struct FailureCase {
  /// A `.case` file.
  std::string text;
  /// Such as " in 1 operator, on 'x' = (51)".
  std::string summary;
};

/// `before` is the model that the step found. Nothing if the fault does not show in the text form, which has no
/// metadata, or under the default settings of verification.
std::optional<FailureCase> reduce_to_case(const Counterexample& fault, const Model& before,
                                          const detail::StepState& step);

}  // namespace tflpipe
