#pragma once

#include <optional>
#include <string>

#include "rules.h"
#include "tflpipe/model.h"

namespace tflpipe::memory {

/// Runs the main graph inside one real arena, at the offsets of the model's plan, and says what first goes wrong.
///
/// Each value is also kept outside the arena, so a tensor that another has written over is caught when it is next
/// read. That cannot show what a kernel does to its own operands, so wherever a result meets an operand, the order in
/// which TFLite Micro's kernel reads and writes is played through as well. None of this asks the planner's reasons.
std::optional<std::string> find_fault_in_plan(const Model& model, const Rules& rules);

}  // namespace tflpipe::memory
