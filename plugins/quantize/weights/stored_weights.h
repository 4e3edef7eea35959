#pragma once

// The modes that shrink the weights and leave the activations in float.

#include "encoding.h"
#include "scheme.h"
#include "settings.h"

namespace tflpipe::quantizer {

/// For `dynamic-range`, `weight-only` or `float16`. Its layers are the operators that read a large enough constant.
Scheme stored_weights_scheme(const Model& model, const Settings& settings, const OpSet& excluded,
                             std::shared_ptr<const LearnedWeights> learned);

/// Stores the weights of operators that stay in float as float16. With `Int8`, the largest are stored as that.
void shrink_weights(Model& model, const OpSet& ops, DType dtype, const LearnedWeights& learned);

/// The large constants that stay in float32 because the mode's type cannot hold them.
std::vector<Tensor> unrepresentable_weights(const Model& model, const Settings& settings);

}  // namespace tflpipe::quantizer
