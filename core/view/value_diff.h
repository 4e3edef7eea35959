#pragma once

// Runs two models on the same inputs, and compares their outputs and the inner tensors that they share by name.

#include <optional>
#include <string>
#include <vector>

#include "tflpipe/model.h"
#include "tflpipe/samples.h"
#include "verify/comparison.h"

namespace tflpipe::view {

struct ValueDifference {
  /// The tensor's name in the first model.
  std::string tensor;
  /// The kind of operator that writes it there; empty for an input.
  std::string op;
  bool is_output = false;
  std::string how;
  /// For an output of numbers: that of its worst part, over all calls.
  std::optional<double> sqnr_db{};
};

struct ValueDiff {
  std::size_t tensors_compared = 0;
  double max_error = 0;
  /// In the first model's order of execution, so the first is nearest the cause.
  std::vector<ValueDifference> differences{};
  /// What could not be compared, and why.
  std::vector<std::string> gaps{};
};

/// Calls the main graphs, and the signatures that both have, three times on seeded inputs; or the main graphs on each
/// sample of `data`. An input of `second` takes the value of any tensor of that name, so a part that was cut out of a
/// model compares with the whole. Inputs that cannot be given the same values are a difference. An input that the
/// second model scales differently gets the same raw values, scaled its own way.
ValueDiff diff_values(const Model& first, const Model& second, const Tolerance& tolerance,
                      const std::optional<std::string>& data, const PictureScaling& scaling);

}  // namespace tflpipe::view
