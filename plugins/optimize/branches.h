#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::optimize {

inline constexpr const char* inline_branch_name = "inline-constant-branch";

/// Replaces each IF on a constant by the operators of the branch that it takes, and returns how many it replaced.
/// The copies have their stored shapes, so this is no rule: shapes must be inferred again before any rule sees them.
int inline_constant_branches(Graph graph, PassContext& context);

}  // namespace tflpipe::optimize
