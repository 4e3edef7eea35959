#pragma once

// Which stages to tile, and how finely.
//
// Finer tiles shrink the head, but each repeats its layers' share of the tail and computes its halo again. So every
// run of layers between two narrow places of the network is tried on a range of grids. Then, for each of a falling
// series of limits on the head, dynamic programming along the layers finds the sets of stages that keep under it with
// the least tail and the fewest MACs. The stages that these use get their bands evened out, and the round is repeated.

#include <cstdint>
#include <vector>

#include "tiling/cost.h"

namespace tflpipe::memory {

struct Tiling {
  std::vector<Stage> stages;
  /// For the whole network.
  Cost cost;
};

/// Tilings that each promise a smaller arena than no tiling, the smallest first.
std::vector<Tiling> propose_tilings(const Network& network, std::int64_t max_extra_macs);

}  // namespace tflpipe::memory
