#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tiling/program.h"

namespace tflpipe::memory {

/// An estimate, good enough to rank tilings: it counts live bytes, and leaves gaps in the arena to the real planner.
struct Cost {
  /// The most bytes of the head in use at once.
  std::int64_t peak = 0;
  /// Both compared with the untiled layers.
  std::int64_t extra_tail = 0;
  std::int64_t extra_macs = 0;

  /// The cost of this part of a network followed by another.
  Cost then(const Cost& next) const {
    return {std::max(peak, next.peak), extra_tail + next.extra_tail, extra_macs + next.extra_macs};
  }
  std::int64_t bytes() const { return peak + extra_tail; }
};

struct StageCost {
  Cost cost;
  std::vector<std::int64_t> band_peaks;
  /// The steps of its program, by which searches measure their own effort.
  std::int64_t steps = 0;
};
/// Nothing if the stage has no program.
std::optional<StageCost> estimate(const Network& network, const Stage& stage);

/// For the whole network. Nothing unless the stages are in order, hold only layers that can be cut, and have programs.
std::optional<Cost> estimate(const Network& network, std::span<const Stage> stages);

}  // namespace tflpipe::memory
