#pragma once

#include <optional>
#include <string>

#include "tflpipe/model.h"

namespace tflpipe {

/// The first place where an operator's operands, options or stored result shapes break that operator's own rules.
/// Passes may take those rules for granted. It costs about as much as running the model, so it is asked after a
/// failure.
std::optional<std::string> find_malformed_operator(const Model& model);

}  // namespace tflpipe
