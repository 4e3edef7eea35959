#pragma once

#include <cstdint>

#include "tflpipe/model.h"

namespace tflpipe::optimize {

/// TFLite Micro's planner is greedy, and breaks ties by the order of tensors in the file. So a graph with fewer live
/// bytes can get a larger arena than before. This renumbers tensors until the arena is within `limit` again, or no
/// such move helps, and returns the arena's size.
std::int64_t shrink_arena_to(std::int64_t limit, Model& model);

}  // namespace tflpipe::optimize
