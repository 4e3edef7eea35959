#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tflpipe/error.h"
#include "tflpipe/samples.h"

namespace tflpipe {

/// A failed comparison, with the values on which it failed. Its tensors are those of the model before the step.
class Counterexample : public CheckError {
 public:
  using Inputs = std::vector<std::pair<Tensor, Array>>;

  Counterexample(const std::string& message, Tensor result, Inputs inputs)
      : CheckError(message), result_(result), inputs_(std::move(inputs)) {}

  /// The tensor that changed; null if the fault lies in no one tensor's values.
  Tensor result() const { return result_; }
  /// Those of the region that makes it.
  const Inputs& inputs() const { return inputs_; }

 private:
  Tensor result_;
  Inputs inputs_;
};

/// How the outputs of two models' main graphs differ, beyond rounding, when the tensors of these names hold these
/// values. Inputs without one are seeded. Nothing if the new model lacks such a tensor. Throws UsageError if the old
/// one does, and ModelError if it cannot run.
std::optional<std::string> difference_on(const Model& before, const Model& after, std::span<const NamedArray> given,
                                         bool is_exact);

}  // namespace tflpipe
