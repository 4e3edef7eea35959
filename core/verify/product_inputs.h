#pragma once

// The inputs on which an exported file is compared with the model.

#include <string>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe {

struct ProductInput {
  /// For messages: "zeros", "sample 2 of verify.data".
  std::string name;
  /// One for each input of the graph.
  std::vector<Array> values;
  /// Its elements are unrelated, so that their rounding errors even out.
  bool is_varied = true;
};

/// Noise of two widths, zeros, and the ends of the types' ranges. Indices, divisors and the like stay in their domain.
/// With `any_size`, dynamic dimensions are given sizes at which the graph has some effect, and then a second size.
std::vector<ProductInput> made_up_product_inputs(Graph graph, bool any_size);

}  // namespace tflpipe
