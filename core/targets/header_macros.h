#pragma once

#include <string>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe::targets {

/// What a C header tells firmware of a model's inputs or outputs: `NAME_COUNT`, and for each `NAME_0_SHAPE`,
/// `NAME_0_SCALE` and the like, and the type `name_0_t`.
std::string tensor_macros(const std::vector<Tensor>& tensors, const std::string& name);

}  // namespace tflpipe::targets
