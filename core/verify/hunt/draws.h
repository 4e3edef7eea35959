#pragma once

#include <cstdint>
#include <random>
#include <span>

#include "tflpipe/array.h"

namespace tflpipe::hunt {

/// Seeded numbers at one multiplication each.
class Draws {
 public:
  /// The seed is hashed, since the engine's draws from neighbouring ones are related.
  explicit Draws(std::uint64_t seed) : engine_(content_hash(std::as_bytes(std::span(&seed, 1)))) {}

  /// From -1 to 1.
  double signed_unit() { return (static_cast<double>(engine_()) * 0x1p-31) - 1; }
  std::size_t below(std::size_t count) { return (std::uint64_t{engine_()} * count) >> 32; }

 private:
  /// Numerical Recipes' constants. Only the high bits of a draw are any good.
  std::linear_congruential_engine<std::uint32_t, 1664525, 1013904223, 0> engine_;
};

}  // namespace tflpipe::hunt
