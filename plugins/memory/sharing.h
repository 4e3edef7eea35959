#pragma once

#include <vector>

#include "rules.h"
#include "targets/placement/head.h"

namespace tflpipe::memory {

/// Whether the operator's result may be written over this operand, once nothing else needs it.
bool can_overwrite(Op op, Tensor operand);

/// The ways in which tensors of the main graph may share bytes, the most valuable first.
std::vector<placement::Sharing> find_sharings(Graph main, const placement::Head& head, const Rules& rules);

}  // namespace tflpipe::memory
