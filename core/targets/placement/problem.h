#pragma once

// Static memory allocation: give each buffer an offset in one arena, so that buffers which live at the same time
// share no byte, and the arena is small. Nothing here knows of models. Solvers are in solve.h, a check of their
// answers in validate.h.

#include <cstdint>
#include <span>
#include <vector>

namespace tflpipe::placement {

/// The steps during which a buffer holds a value, both ends included.
struct Lifetime {
  int first = 0;
  int last = 0;

  bool contains(int step) const { return first <= step && step <= last; }
  bool overlaps(Lifetime other) const { return first <= other.last && other.first <= last; }
};

/// Offsets are sums of sizes, so sizes that are multiples of an alignment give aligned offsets.
struct Buffer {
  std::int64_t size = 0;
  Lifetime lifetime;
};

/// An exception to the rule: `guest` may lie at `offset` from the start of `host`. A solver need not take it up.
struct Sharing {
  enum class Kind : std::uint8_t {
    /// The guest holds the very bytes that the host has there. Two buffers inside one host may overlap each other.
    Inside,
    /// The guest is written over the host, by the step that reads the host last.
    Replaces,
    /// As Replaces, and any lower offset will do too: the writes run behind the reads.
    Trails,
  };
  Kind kind = Kind::Inside;
  int guest = 0;
  int host = 0;
  std::int64_t offset = 0;
};

struct Problem {
  std::vector<Buffer> buffers;
  std::vector<Sharing> sharings{};
};

struct Placement {
  /// One for each buffer.
  std::vector<std::int64_t> offsets;
  /// The size of the arena.
  std::int64_t size = 0;
};

/// The bytes that live at each step from 0 on, with nothing shared. No placement without sharing is smaller than the
/// largest of them.
std::vector<std::int64_t> live_bytes(std::span<const Buffer> buffers);

}  // namespace tflpipe::placement
