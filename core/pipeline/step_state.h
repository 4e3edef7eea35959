#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "rewrite/firings.h"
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

/// One run of one pass: what it is given, and what it has said so far.
struct detail::StepState {
  struct Declined {
    Op op;
    std::string reason;
  };
  /// A rewrite's name, and the ids of a graph and an operator.
  using Place = std::tuple<std::string, int, int>;

  const Pass& pass;
  const Value& options;
  const RunOptions& run;
  Model& model;
  Firings firings;
  /// Switched off as by the user's `disable`, since what they did could not be checked.
  std::set<std::string, std::less<>> withheld{};

  PassClaims claims{};
  /// Whether it has handed rewrites to the driver.
  bool used_driver = false;
  std::map<std::string, int, std::less<>> fired{};
  /// The latest reason for each rewrite and operator.
  std::map<Place, Declined> declined{};
  std::vector<std::string> warnings{};
  std::vector<std::string> notes{};
  Value details{};
  std::vector<Product> products{};
};

}  // namespace tflpipe
