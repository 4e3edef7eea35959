#pragma once

#include "rules.h"
#include "tflpipe/model.h"

namespace tflpipe::memory {

/// A quick placement takes milliseconds, and a full one is never larger.
enum class Effort : std::uint8_t { Quick, Full };

/// Places the main graph's tensors, for its operators in their present order, and stores the offsets as the model's
/// plan. Where the runtime's own planner does as well, or the head is over `largest_plan`, the model is left with no
/// plan.
void place_tensors(Model& model, const Rules& rules, Effort effort = Effort::Full);

/// Changes the order of the main graph's operators if that lets `place_tensors` reach a smaller head. True if it did.
bool reorder_operators(Model& model, const Rules& rules);

}  // namespace tflpipe::memory
