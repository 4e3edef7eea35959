#pragma once

// How a run of layers is computed tile by tile, with ordinary operators.
//
// Each tile takes the part of the stage's inputs that its share of the outputs depends on, and runs copies of the
// layers on it; neighbouring tiles compute their common halo twice. Tiles are joined into bands, and bands into the
// outputs. A copy pads as SAME rather than through a PAD wherever it can, as a PAD holds its image twice. That gives
// wrong cells along cut edges, but only outside the region that is needed, and they are trimmed off later.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tiling/network.h"

namespace tflpipe::memory {

/// Layers `first` to `last`, and how to cut them.
struct Stage {
  int first = 0;
  int last = 0;
  /// The rows in each band of the last layer's result, in the order of work. Other outputs are cut in proportion.
  std::vector<std::int64_t> bands{};
  int columns = 1;
  /// Whether wrong cells go at once, which costs a SLICE, or as late as they can, which costs computing with them.
  bool trims_early = false;
  /// Starts with the last rows. The input then shrinks from its far end, which helps if the free bytes are there.
  bool is_reversed = false;

  auto operator<=>(const Stage&) const = default;
};

/// The cells from `begin` up to `end` along an axis.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool contains(Span other) const { return begin <= other.begin && other.end <= end; }
  bool operator==(const Span&) const = default;
};
/// In the coordinates of the whole image; padding lies outside it.
using Region = std::array<Span, 2>;

struct TileProgram {
  /// Each step makes one piece, which is a region of an image. Operands are the indices of earlier steps.
  struct Step {
    enum class Kind : std::uint8_t {
      /// An input of the stage, as it is.
      Whole,
      Slice,
      /// Pads out to `region`, as the PAD of `layer` does.
      Pad,
      /// A copy of `layer`.
      Run,
      Join,
      /// Its operand, as a piece of the image that a PAD makes. No operator is needed.
      Rename,
    };
    Kind kind = Kind::Whole;
    int image = 0;
    Region region{};
    int layer = -1;
    Padding padding = Padding::Valid;
    /// The band that it is done for.
    int band = 0;
    int first_operand = 0;
    int operand_count = 0;
  };

  std::span<const int> operands_of(const Step& step) const {
    return std::span(operands).subspan(step.first_operand, step.operand_count);
  }

  /// The last `output_count` steps give the stage's outputs.
  std::vector<Step> steps;
  std::vector<int> operands;
  int output_count = 0;
};

/// Nothing if some tile would have no cell to compute, or none to read.
std::optional<TileProgram> write_program(const Network& network, const Stage& stage);

}  // namespace tflpipe::memory
