#pragma once

#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe {

/// Lists what is edited in a graph for as long as it lives. A graph has one journal at a time.
class Journal {
 public:
  /// Ids may repeat, and may name things that have since been removed.
  struct Edits {
    /// Added, or given other inputs, outputs or options.
    std::vector<int> ops;
    /// Added, retyped, or gained or lost a producer or a use.
    std::vector<int> tensors;
  };

  explicit Journal(Graph graph);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// The edits since the last call.
  Edits take();

 private:
  Graph graph_;
  Edits edits_;
};

}  // namespace tflpipe
