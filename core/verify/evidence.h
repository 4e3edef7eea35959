#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "tflpipe/graph.h"
#include "verify/comparison.h"

namespace tflpipe {

/// What could not be checked, and why.
struct Gap {
  std::string reason{};
  /// The operators, of the model before the step or after it, whose change it is about. There may be none.
  std::vector<Op> ops{};

  explicit operator bool() const { return !reason.empty(); }
};

Gap cannot_evaluate(Op op, const std::string& failure);

struct StepFindings {
  std::size_t tensors_compared = 0;
  double max_error = 0;
  std::vector<Gap> gaps{};
};

/// Collects what the checks of one step have shown, and what they could not.
class Evidence {
 public:
  void add_gap(Gap gap);
  /// Throws CheckError if the comparison found a mismatch.
  void require_equal(Tensor tensor, const Comparison& comparison);
  void count_compared(Tensor tensor) { counted_.insert(tensor); }
  /// Counts a comparison with what `was` held, and remembers whether these values could have shown an error at all.
  void note_compared(Tensor was, Tensor tensor, const Array& expected);
  /// For two values that were not compared, since both are what rounding leaves of terms that cancel.
  void note_rounding_noise(Tensor was, Tensor tensor);
  /// The pairs of an old tensor and a new one whose comparisons have shown nothing so far.
  std::vector<std::pair<Tensor, Tensor>> blind() const;
  void note_probed(Tensor tensor);
  StepFindings conclude();

 private:
  struct Compared {
    Tensor was;
    Tensor tensor;
    Variety variety{};
    bool was_noise = false;
    bool was_probed = false;
  };

  Compared& entry(Tensor was, Tensor tensor);

  StepFindings findings_;
  std::unordered_set<Tensor> counted_;
  std::unordered_set<std::string> reasons_;
  /// By the ids of graph and tensor.
  std::map<std::pair<int, int>, Compared> compared_;
};

}  // namespace tflpipe
