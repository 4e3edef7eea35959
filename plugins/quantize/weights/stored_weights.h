#pragma once

// The modes that shrink the weights and leave the activations in float.

#include "encoding.h"
#include "scheme.h"
#include "settings.h"

namespace tflpipe::quantizer {

/// For `dynamic-range`, `weight-only` or `float16`. Its layers are the operators that read a large enough constant.
Scheme stored_weights_scheme(const Model& model, const Settings& settings, const OpSet& excluded,
                             std::shared_ptr<const LearnedWeights> learned);

/// Stores the large float32 weights of these operators as half floats.
void halve_weights(Model& model, const OpSet& ops);

/// The large constants that stay in float32 because the mode's type cannot hold them.
std::vector<Tensor> unrepresentable_weights(const Model& model, const Settings& settings);

}  // namespace tflpipe::quantizer
