#pragma once

// The counters of a loop, and the indices that follow from them: what is known of each turn before the model runs.

#include <optional>
#include <unordered_map>

#include "tflpipe/graph.h"

namespace tflpipe::c {

/// Of the tensors of one graph, in one call of it.
using KnownValues = std::unordered_map<Tensor, Array>;

/// What is known in the body of a WHILE, for each of its turns. Nothing if the data decides how many there are, or if
/// they are more than `most_turns`.
std::optional<std::vector<KnownValues>> foresee_turns(Op loop, std::size_t most_turns);

}  // namespace tflpipe::c
