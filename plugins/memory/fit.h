#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "targets/placement/options.h"
#include "tiling/program.h"

namespace tflpipe::memory {

struct Goal {
  /// Nothing asks for the smallest arena.
  std::optional<std::int64_t> ram;
  std::int64_t max_extra_macs = 0;
  placement::Board board;
};

/// The tiling with the fewest extra MACs that meets the goal, or failing that the one with the smallest arena, which
/// may be none. Estimates count live bytes but not the gaps between them, so each promising tiling is built on a copy
/// and planned. The best is then varied at random, for as long as the estimates leave room for a better one.
/// `model` is planned already, and `network` was read from it.
std::vector<Stage> choose_stages(const Model& model, const Network& network, const Goal& goal);

}  // namespace tflpipe::memory
