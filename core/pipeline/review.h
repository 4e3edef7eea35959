#pragma once

// What a user should hear about a model besides its values, above all what points into its graphs from outside.

#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

/// For a model as it was read: a warning if a built-in operator reads a tensor that the file gives no value.
std::vector<std::string> review_original(const Model& model);

/// For a step that has just changed `before` into `after`: a warning if that dropped the memory plan.
/// Throws ModelError if an operator cannot do without the plan.
std::vector<std::string> review_memory_plan(const std::string& pass, const Model& before, const Model& after);

/// For a finished model whose graphs were changed: raises the runtime version that it states, and returns warnings
/// about that and about metadata that may now be out of date. `needed_before` is the original's runtime version.
std::vector<std::string> review_metadata(Model& model, const std::string& needed_before);

}  // namespace tflpipe
