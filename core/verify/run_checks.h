#pragma once

#include <map>

#include "verify/evidence.h"
#include "verify/promises.h"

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
        in_order_(evaluator.fork()),
        evidence_(evidence) {}

  /// Repeats a recorded call. State carries over from the one before.
  void repeat_call(const Trial& trial);
  void check_example(const PassClaims::Example& example);
  /// Whether the graph has met examples that a wrong one would hardly meet.
  bool is_shown(Graph graph) const;

 private:
  void compare_calls(Graph graph, const Trial& trial, const Trial& again);

  const Promises& promises_;
  const ModelChange& change_;
  Tolerance tolerance_;
  const Evaluator& evaluator_;
  Evaluator in_order_;
  Evidence& evidence_;
  /// What the examples held, by graph id.
  std::map<int, std::vector<Variety>> examples_;
};

}  // namespace tflpipe
