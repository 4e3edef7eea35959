#pragma once

// The main graph as tiling sees it: a sequence of layers over images. It is read once, so that thousands of tilings
// can be weighed without touching the graph.

#include <array>
#include <cstdint>
#include <vector>

#include "rules.h"
#include "sweep.h"
#include "tflpipe/model.h"

namespace tflpipe::memory {

/// An NHWC tensor that layers read or write in parts.
struct Image {
  Tensor tensor;
  /// Along the axis that is cut into bands, then along the other.
  std::array<std::int64_t, 2> size{};
  /// Over the whole batch.
  std::int64_t pixel_bytes = 0;
  /// Whether the plan may leave a band where it is in the whole, rather than copy it.
  bool has_views = false;
  /// Indices of layers. An input of the graph is written by -1, and an output is last read past the last layer.
  int writer = -1;
  int last_reader = -1;
};

struct ImageOp {
  enum class Kind : std::uint8_t {
    /// Cannot be computed in parts.
    Opaque,
    /// Each pixel comes from the same pixel of its operands.
    Pointwise,
    /// A convolution or pool.
    Sliding,
    /// A PAD of rows and columns.
    Border,
    /// Repeats each pixel.
    Enlarge,
  };
  struct Operand {
    /// The operator's input, and the entry of `Network::images`.
    int input = 0;
    int image = 0;
  };

  Kind kind = Kind::Opaque;
  Op op;
  /// A PAD that only feeds this convolution, and counts as its padding.
  Op pad{};
  /// The inputs that are cut up. Each tile reads the others whole.
  std::vector<Operand> operands{};
  int result = -1;
  /// With its axes in the order of `Image::size`.
  Sweep sweep{};
  bool works_in_place = false;

  std::int64_t macs_per_pixel = 0;
  std::int64_t scratch_bytes = 0;
  /// What one copy of `op`, with its result, adds to the arena's tail.
  std::int64_t tail_bytes = 0;
  /// The bytes of the head that are in use just before it, and while it runs untiled.
  std::int64_t bytes_before = 0;
  std::int64_t bytes_during = 0;
};

struct Network {
  Network(const Model& model, const Rules& rules);

  /// Whether there are such layers, and none is opaque.
  bool can_tile(int first, int last) const;

  Rules rules;
  /// The most bands or columns of a stage: as many as one CONCATENATION can join.
  int max_parts;
  /// The tensor axes of `Image::size`: rows and columns, or the reverse where every image is one row.
  std::array<int, 2> axes{1, 2};
  std::vector<Image> images;
  std::vector<ImageOp> layers;
};

}  // namespace tflpipe::memory
