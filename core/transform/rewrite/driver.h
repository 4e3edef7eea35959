#pragma once

#include <span>

#include "tflpipe/pass.h"
#include "transform/rewrite/firings.h"

namespace tflpipe {

/// Applies `rewrites` to one graph until none fires, and returns how many did. Outcomes go to `context.record`,
/// and what fired also to `firings`.
/// Throws Error, naming the rewrites, if they never settle.
int apply_rewrites(std::span<const Rewrite* const> rewrites, Graph graph, PassContext& context, Firings& firings);

}  // namespace tflpipe
