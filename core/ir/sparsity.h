#pragma once

#include <cstdint>
#include <vector>

#include "tflpipe/array.h"

namespace tflpipe {

/// The format's sparse encoding: the axes, then any block axes, each stored densely or as compressed rows.
struct Sparsity {
  struct Indices {
    std::vector<std::int32_t> values;
    /// Bytes an index in the file; 0 if the list is absent.
    int width = 0;
  };
  struct Level {
    bool compressed = false;
    std::int32_t dense_size = 0;
    Indices segments;
    Indices indices;
  };

  std::vector<std::int32_t> traversal_order;
  std::vector<std::int32_t> block_map;
  std::vector<Level> levels;
};

/// Throws ModelError if the encoding does not fit the type or the stored elements.
Array densify(const Sparsity& sparsity, const TensorType& type, const Bytes& stored);

}  // namespace tflpipe
