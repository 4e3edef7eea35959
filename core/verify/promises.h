#pragma once

#include <functional>
#include <unordered_map>
#include <utility>

#include "verify/claims.h"
#include "verify/model_change.h"
#include "verify/trial.h"

namespace tflpipe {

/// What the tensors of a changed model must hold: their old values, or what the pass has claimed of them.
class Promises {
 public:
  Promises(const ModelChange& change, const PassClaims& claims);

  const ModelChange& change() const { return change_; }
  const PassClaims& claims() const { return claims_; }
  bool is_related(Tensor tensor) const { return relations_.contains(tensor); }
  bool has_example(Graph graph) const;
  /// The tensor of the old model whose values it holds, or null; and the way from those to its own.
  Tensor original(Tensor tensor) const;
  std::function<Array(const Array&)> conversion(Tensor tensor) const;
  /// The value and its encoding; the value is false if nothing says.
  std::pair<Array, TensorType> promised(Tensor tensor, const Trial& trial) const;

 private:
  const ModelChange& change_;
  const PassClaims& claims_;
  std::unordered_map<Tensor, const PassClaims::Relation*> relations_;
};

/// What a tensor held in a trial, be it a constant or not.
inline Array held_value(Tensor tensor, const Trial& trial) {
  return tensor.is_constant() ? tensor.value() : trial.value(tensor);
}

}  // namespace tflpipe
