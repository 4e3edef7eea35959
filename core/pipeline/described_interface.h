#pragma once

#include <string>
#include <vector>

#include "tflpipe/pass.h"

namespace tflpipe {

/// Has TFLITE_METADATA follow a step that changed `before` into `after`, unless the pass has rewritten it itself, and
/// returns warnings of what it loses. A tensor that survives keeps its description. What one that takes the place of
/// another holds only the pass can know, so that throws ModelError.
std::vector<std::string> keep_described(const std::string& pass, Fidelity fidelity, const Model& before, Model& after);

}  // namespace tflpipe
