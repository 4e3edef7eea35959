#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "pipeline/comparison.h"
#include "tflpipe/graph.h"

namespace tflpipe {

struct StepFindings {
  std::size_t tensors_compared = 0;
  double max_error = 0;
  /// What could not be checked, and why.
  std::vector<std::string> gaps{};
};

/// Collects what the checks of one step have shown, and what they could not.
class Evidence {
 public:
  void add_gap(const std::string& gap);
  /// Throws CheckError if the comparison found a mismatch.
  void require_equal(Tensor tensor, const Comparison& comparison);
  /// Counts a comparison, and remembers whether these values could have shown an error at all.
  void note_compared(Tensor tensor, const Array& expected);
  StepFindings conclude();

 private:
  void note_blind_comparisons();

  StepFindings findings_;
  /// For each compared tensor, as `only_value` over all trials.
  std::unordered_map<Tensor, std::optional<float>> compared_;
};

}  // namespace tflpipe
