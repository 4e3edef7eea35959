#pragma once

// The values that verification holds a pass to.

#include <functional>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tflpipe/error.h"
#include "tflpipe/eval.h"
#include "verify/sizes.h"

namespace tflpipe {

class OutOfRoom : public ModelError {
 public:
  OutOfRoom() : ModelError("the tensors to compare take more than `memory` in the pipeline's verify block allows") {}
};

using TensorFilter = std::function<bool(Tensor)>;

/// What each tensor held in one call of a model, by graph and tensor id. Of a subgraph that ran many times, a trial
/// with an even seed holds the first run, and one with an odd seed the last.
class Trial {
 public:
  /// False if there is none.
  const Array& value(int graph, int tensor) const;
  const Array& value(Tensor tensor) const { return value(tensor.graph().id(), tensor.id()); }
  void set(Tensor tensor, Array value);
  /// Drops the values of tensors that `model` no longer has.
  void keep_only(const Model& model);

  /// Why the evaluator could not run an operator, whose results are therefore seeded; null if it could.
  const std::string* failure(Op op) const;
  void set_failure(Op op, std::string reason);
  std::size_t failure_count() const { return failures_.size(); }
  /// How many values have no elements, as when a window is larger than its input.
  std::size_t empty_count() const;

  /// Runs a graph and keeps its values. An operator that cannot run gives seeded results. Throws OutOfRoom once the
  /// values take more than `room`.
  void record(Evaluator& evaluator, Graph graph, std::span<const Array> inputs);
  bool has_run(Graph graph) const { return graphs_run_.contains(graph.id()); }
  /// Seeded results for an operator, the same each time within this trial.
  std::vector<Array> stand_ins(Op op) const;

  std::uint64_t seed = 0;
  /// Its dynamic dimensions have other sizes than the stored ones.
  bool resized = false;
  /// How many more bytes `record` may keep.
  std::int64_t room = std::numeric_limits<std::int64_t>::max();
  /// Which values `record` keeps; all, if this is not set.
  TensorFilter keeps;

 private:
  std::set<int> graphs_run_;
  std::map<int, std::vector<Array>> values_;
  std::map<std::pair<int, int>, std::string> failures_;
};

std::vector<Array> seeded_inputs(Graph graph, std::uint64_t seed, Sizes sizes = Sizes::Stored, float spread = 1);

/// Sizes at which the graph's outputs say something. A dynamic picture or sequence is stored with a size of 1, at which
/// little of a network has any effect.
Sizes representative_sizes(Graph graph);

}  // namespace tflpipe
