#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::optimize {

/// Runtimes infer shapes for themselves, so files get away with stored ones that are wrong or that hide a dynamic
/// dimension. For as long as this lives, a graph's tensors have the shapes that inference proves, and no rank where it
/// proves none. Rules can then believe `Tensor::shape`.
class TrueShapes {
 public:
  /// `inputs_hold` says whether the graph's callers are known to keep to its inputs' stored shapes.
  TrueShapes(Graph graph, bool inputs_hold);

  /// Each returns whether any shape changed.
  bool infer();
  /// Infers again if any size was not known, since edits may have settled it.
  bool refresh();
  /// Gives each surviving tensor its stored shape back.
  void restore();

 private:
  bool set(Tensor tensor, const Shape& shape);

  Graph graph_;
  bool is_static_ = false;
  std::unordered_map<int, Shape> stored_;
};

/// Inference takes a READ_VARIABLE's stored shape on trust. Unless all that the model assigns bears those shapes out,
/// this takes their ranks away.
class UnprovenVariableShapes {
 public:
  explicit UnprovenVariableShapes(const Model& model);
  void restore() const;

 private:
  std::vector<std::pair<Tensor, Shape>> stored_;
};

/// Whether a control-flow operator passes its subgraphs only values of the shapes that they declare. The operator's
/// own graph must have its true shapes.
bool keeps_to_declared_shapes(Op caller);

}  // namespace tflpipe::optimize
