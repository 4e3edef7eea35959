#pragma once

// A detector gives a row of numbers for each of thousands of anchors, and the app reads the few whose scores are high.
// What the others hold is arbitrary and often chaotic, so it must neither hide a loss nor condemn a sound model.

#include <span>
#include <vector>

#include "verify/metrics/output_form.h"

namespace tflpipe::metrics {

/// One output of one call, as the original and a changed model give it.
struct Compared {
  const OutputForm* form;
  Array expected;
  Array actual;
  /// See `PartTally::add`.
  std::vector<float> usual;
};

/// If the outputs are those of a detector, replaces each by what the app makes of it: logits become probabilities, and
/// each value is weighted by the original's other scores in its row. Returns which outputs those are.
std::vector<std::size_t> weigh_by_scores(std::span<Compared> outputs);

}  // namespace tflpipe::metrics
