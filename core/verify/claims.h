#pragma once

#include <functional>
#include <vector>

#include "tflpipe/pass.h"
#include "tflpipe/pipeline.h"

namespace tflpipe {

/// What a pass has told verification. Tensors are held by id, since the originals may be gone.
struct PassClaims {
  struct Relation {
    int original_graph;
    int original;
    Tensor replacement;
    std::function<Array(const Array&)> convert;
  };
  struct Example {
    Graph graph;
    std::vector<Array> inputs;
    std::vector<Array> outputs;
  };
  struct SampleOffer {
    std::size_t count = 0;
    std::function<std::vector<Array>(std::size_t)> sample{};
  };

  Fidelity fidelity = Fidelity::Exact;
  std::vector<Relation> relations{};
  std::vector<Example> examples{};
  SampleOffer samples{};
  /// Positions of an output and of the input that it is copied to.
  std::vector<std::pair<std::size_t, std::size_t>> fed_back{};
  bool has_own_floor = false;
};

}  // namespace tflpipe
