#pragma once

// Which node writes and which read each buffer: the bytes of a tensor and of its views.

#include <unordered_map>

#include "program.h"

namespace tflpipe::c {

/// Offsets and sizes in the arena are multiples of this, which suits every element type.
inline constexpr std::int64_t grain = 8;

constexpr std::int64_t rounded_up(std::int64_t value, std::int64_t unit = grain) {
  return (value + unit - 1) / unit * unit;
}

struct Dataflow {
  explicit Dataflow(const Program& program);

  struct Buffer {
    Tensor root;
    std::int64_t bytes = 0;
    /// -1 for an input of the graph.
    int writer = -1;
    /// The last node that needs it; past all nodes for an output of the graph.
    int last_use = -1;
  };
  struct Input {
    int buffer = 0;
    Read read;
  };

  const std::vector<Node>& nodes;
  std::vector<Buffer> buffers;
  /// For each node.
  std::vector<std::vector<Input>> inputs;
  std::vector<std::vector<int>> outputs;
};

/// Puts the nodes in the order in which the fewest bytes live at once.
void order_nodes(Program& program);

}  // namespace tflpipe::c
