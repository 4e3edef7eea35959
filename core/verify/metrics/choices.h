#pragma once

// Operators such as TOPK_V2 and box suppression choose among values that are often nearly level. The least error then
// reorders their results, and a comparison element by element says nothing. So the values that they choose among are
// compared instead, and what follows them is compared with both models given the original's choices.

#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::metrics {

/// The operators of a graph that choose among computed values.
std::vector<Op> choices_in(Graph graph);

/// The indices of the inputs that such an operator chooses among.
std::vector<int> candidate_inputs(Op choice);

/// Whether `other`, in a changed copy of the model, is still that operator.
bool is_same_choice(Op choice, Op other);

/// Makes the operator's results further inputs of its graph.
void dictate(Op choice);

}  // namespace tflpipe::metrics
