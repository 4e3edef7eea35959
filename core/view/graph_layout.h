#pragma once

// Graphviz takes minutes over thousands of boxes, or over many long edges. So a graph is cut into bands that Graphviz
// lays out one by one, and an edge that would cost much and show little is not drawn.

#include <string>
#include <vector>

namespace tflpipe::view {

/// A box's middle and its size, in pixels; y grows downwards.
struct LaidBox {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

struct LaidEdge {
  /// Indices of boxes, of which `from` is the lower.
  int from = 0;
  int to = 0;
  /// An SVG path; empty if the edge is not drawn.
  std::string path{};
};

struct GraphLayout {
  std::vector<LaidBox> boxes;
  std::vector<LaidEdge> edges;
};

/// Given the boxes' sizes and the edges' ends, fills in the rest. Throws Error if Graphviz is missing or fails.
void lay_out(std::vector<GraphLayout>& graphs);

}  // namespace tflpipe::view
