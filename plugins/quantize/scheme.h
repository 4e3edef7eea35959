#pragma once

#include <functional>

#include "plan.h"

namespace tflpipe::quantizer {

/// One way to quantise one float model, at any choice of layers. Layers are the operators that compute; those that
/// only move data take the type of their neighbours.
struct Scheme {
  /// Every layer that can be quantised, at the mode's own type.
  Plan layers;
  /// The layers that could also work in 16 bits, if that is wider than the mode's type.
  OpSet widenable;
  /// Adds to a choice of layers the operators that follow them.
  std::function<Plan(const Plan&)> complete;
  /// Quantises the planned operators in a copy of the float model.
  std::function<void(Model&, const Plan&)> apply;

  Model build(Model source, const Plan& chosen_layers) const {
    apply(source, complete(chosen_layers));
    return source;
  }
};

}  // namespace tflpipe::quantizer
