#pragma once

// Resource variables, which become states of the program.

#include "program.h"

namespace tflpipe::c {

/// If `value` was read from a variable that cannot be assigned before `reader` has run, that variable's state.
std::optional<int> state_still_holding(Tensor value, Op reader, Program& program);

}  // namespace tflpipe::c
