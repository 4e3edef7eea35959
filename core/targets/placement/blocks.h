#pragma once

// The form in which `place_tightly` sees a problem: rigid blocks, and the distances that pairs of them must avoid.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "targets/placement/problem.h"

namespace tflpipe::placement {

/// For each buffer, the others that live at some step of its life.
using Contemporaries = std::vector<std::vector<int>>;
/// Nothing if there are more than `max_pairs` pairs.
std::optional<Contemporaries> find_contemporaries(std::span<const Buffer> buffers, std::int64_t max_pairs);

/// A block may not start strictly between `low` and `high` bytes from the start of block `other`.
struct Conflict {
  int other = 0;
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// Buffers at fixed distances from one another.
struct Block {
  std::int64_t size = 0;
  Lifetime lifetime;
  std::vector<Conflict> conflicts{};
};

struct Blocks {
  struct Position {
    int block = 0;
    std::int64_t offset = 0;
  };
  std::vector<Block> blocks;
  /// One for each buffer.
  std::vector<Position> positions;
  /// No placement of these blocks is smaller.
  std::int64_t lower_bound = 0;
};

/// Takes up each sharing that agrees with those before it.
Blocks weld(std::span<const Buffer> buffers, std::span<const Sharing> sharings, const Contemporaries& contemporaries);

}  // namespace tflpipe::placement
