#pragma once

#include <vector>

#include "pipeline/evidence.h"
#include "pipeline/promises.h"
#include "tflpipe/error.h"

namespace tflpipe {

/// The checks of a step that run the whole changed model. Rounding adds up on the way, so floats get ten times the
/// tolerance.
class RunChecks {
 public:
  RunChecks(const Promises& promises, const Tolerance& tolerance, const Evaluator& evaluator, Evidence& evidence)
      : promises_(promises),
        change_(promises.change()),
        tolerance_{10 * tolerance.relative, tolerance.steps},
        evaluator_(evaluator),
        evidence_(evidence) {}

  /// Repeats the recorded calls, in order.
  void check_whole_runs(const std::vector<Trial>& trials);
  void check_example(const PassClaims::Example& example);
  /// For a model whose new inputs no earlier value fits: without an example, all that can be shown is that it runs.
  void check_resized_model();

 private:
  [[noreturn]] void refuse(Graph graph, const ModelError& error) const;
  void compare_calls(Graph graph, const Trial& trial, const Trial& again);

  const Promises& promises_;
  const ModelChange& change_;
  Tolerance tolerance_;
  const Evaluator& evaluator_;
  Evidence& evidence_;
};

}  // namespace tflpipe
