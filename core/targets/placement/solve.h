#pragma once

#include <cstdint>
#include <span>

#include "targets/placement/problem.h"

namespace tflpipe::placement {

/// In a list of offsets, a buffer that has none yet.
inline constexpr std::int64_t unplaced = -1;

/// TFLite Micro's planner, to the byte. Buffers with an entry in `fixed` stay there. The others go largest first, and
/// among equals the later first, each to the lowest offset that is free for its whole life. O(n log n) in practice.
Placement place_greedily(std::span<const Buffer> buffers, std::span<const std::int64_t> fixed = {});

/// A placement at or near the lower bound, and never larger than the greedy one. The same problem always gives the
/// same answer.
///
/// Sharings at an exact offset weld buffers into rigid blocks. Blocks are then placed one by one, each as low as it
/// fits or against the nearer end of an arena of a target size. Several orders are tried, and the best is improved
/// by moving blocks that stick out towards the front, until the target is met or `effort` pairs of buffers have been
/// looked at (some thirty million a second).
Placement place_tightly(const Problem& problem, std::int64_t effort = 4'000'000);

}  // namespace tflpipe::placement
