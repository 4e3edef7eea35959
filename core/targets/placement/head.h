#pragma once

#include <cstdint>
#include <vector>

#include "targets/placement/kernel_needs.h"
#include "targets/placement/problem.h"
#include "tflpipe/model.h"

namespace tflpipe::placement {

/// The runtime rounds each buffer up to this, and the arena must start at a multiple of it.
inline constexpr std::int64_t arena_alignment = 16;

/// The head of the arena, as TFLite Micro puts it to its planner. The main graph's inputs arrive at step 0, each
/// operator is a step, and the graphs that IF, WHILE and CALL_ONCE run are spelled out in place.
struct Head {
  /// One for each of `tensors`, then the kernels' scratch buffers.
  std::vector<Buffer> buffers;
  std::vector<Tensor> tensors;
  /// For each of `tensors`, its offset in the model's own plan, or `unplaced`.
  std::vector<std::int64_t> planned_offsets;
  /// The operator of the main graph that is running at each step. Null at step 0.
  std::vector<Op> op_at_step;
};

Head describe_head(const Model& model, Kernels kernels);

}  // namespace tflpipe::placement
