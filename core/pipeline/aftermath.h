#pragma once

// What a model says about itself from outside its graphs, once passes have changed those.

#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

/// For a step that has just changed `before` into `after`: a warning if that dropped the memory plan.
/// Throws ModelError if an operator cannot do without the plan.
std::vector<std::string> review_memory_plan(const std::string& pass, const Model& before, const Model& after);

/// For a finished model whose graphs were changed: raises the runtime version that it states, and returns warnings
/// about that and about metadata that may now be out of date. `needed_before` is the original's runtime version.
std::vector<std::string> review_metadata(Model& model, const std::string& needed_before);

}  // namespace tflpipe
