#pragma once

// Which operator of the user's model each operator of a later model stands for. The two need share no ids, so that
// files can be compared. Tensors that kept their names pin the graphs together. Between those, an operator is the first
// of its kind that follows what its inputs stand for.

#include <string>
#include <unordered_map>

#include "tflpipe/model.h"

namespace tflpipe {

class Lineage {
 public:
  /// Both models must outlive this.
  Lineage(const Model& original, const Model& later);

  /// Null for an operator that a pass added. The tiles of one layer share their origin.
  Op origin_of(Op later) const;
  /// The first operator that has this origin; null if the later model does without it.
  Op successor_of(Op original) const;
  /// What the user's model calls the operator's result. An added one goes by the name of the layer that it serves.
  std::string name_of(Op later) const;

 private:
  class GraphMatch;

  std::unordered_map<Op, Op> origins_;
  std::unordered_map<Op, Op> successors_;
  std::unordered_map<Op, std::string> names_;
};

}  // namespace tflpipe
