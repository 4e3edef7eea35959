#pragma once

#include <optional>

#include "targets/placement/problem.h"

namespace tflpipe::placement {

/// Two buffers that share bytes and may not, or one buffer, named twice, that is not inside the arena.
struct Collision {
  int buffer = 0;
  int other = 0;
};

/// Checks a placement against the definitions in problem.h. It shares no code with the solvers.
std::optional<Collision> find_collision(const Problem& problem, const Placement& placement);

}  // namespace tflpipe::placement
