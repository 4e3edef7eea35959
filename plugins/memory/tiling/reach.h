#pragma once

// The geometry of one layer on one tile: backwards, what it needs, and forwards, what it gives.

#include <optional>

#include "tiling/program.h"

namespace tflpipe::memory {

/// What a tile's readers ask of an image.
struct Demand {
  /// The cells that must hold the right values.
  Region needed{};
  /// The cells that must be there, if only so that a stride falls into step.
  Region present{};

  bool empty() const { return needed[0].empty() || needed[1].empty(); }
  void include(const Demand& other);
};

/// How a copy of a layer meets a demand on its result.
struct Reach {
  /// On each of its operands.
  Demand demand;
  Padding padding = Padding::Valid;
  /// Set if a PAD must first grow the operand to this.
  std::optional<Region> padded{};
};
Reach reach_of(const Network& network, const ImageOp& layer, const Demand& result);

/// What the copy gives for operands that cover `region`. Nothing if its cells would fall between the image's.
std::optional<Region> yield_of(const Network& network, const ImageOp& layer, Padding padding, const Region& region);

}  // namespace tflpipe::memory
