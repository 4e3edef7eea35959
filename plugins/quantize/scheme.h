#pragma once

#include <functional>

#include "plan.h"

namespace tflpipe::quantizer {

/// One way to quantise one float model, at any choice of layers. Layers are the operators that compute; those that
/// only move data take the type of their neighbours.
struct Scheme {
  /// Every layer that can be quantised, at the mode's own type.
  Plan layers;
  /// The next wider type of each layer that has one below float32.
  Plan wider;
  /// The layers that may be planned as int4, which stands for weights of four bits.
  OpSet narrowable;
  /// Adds to a choice of layers the operators that follow them.
  std::function<Plan(const Plan&)> complete;
  /// Quantises the planned operators in a copy of the float model.
  std::function<void(Model&, const Plan&)> apply;

  /// With those of `ops` that are at the mode's own type and can take four bits at four bits.
  Plan narrowed(Plan chosen_layers, const OpSet& ops) const {
    for (auto& [op, dtype] : chosen_layers) {
      if (ops.contains(op) && narrowable.contains(op) && dtype == layers.at(op)) dtype = DType::Int4;
    }
    return chosen_layers;
  }

  Model build(Model source, const Plan& chosen_layers) const {
    apply(source, complete(chosen_layers));
    return source;
  }
};

}  // namespace tflpipe::quantizer
