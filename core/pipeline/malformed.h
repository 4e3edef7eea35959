#pragma once

#include "tflpipe/model.h"

namespace tflpipe {

/// Throws ModelError that names the first operator which breaks its own rules, so that passes may take them for
/// granted. Operators that are unknown, or newer in version or types, are not judged. No model is run and no weights
/// are read.
void refuse_malformed_operators(const Model& model);

}  // namespace tflpipe
