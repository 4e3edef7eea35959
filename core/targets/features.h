#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tflpipe/graph.h"

namespace tflpipe::targets {

/// Something that an operator can do which no single option or type shows. Profiles list them under `without`.
struct Feature {
  std::string_view name;
  /// What to tell the user, if the operator does it. The operator has a result.
  std::optional<std::string> (*use)(Op op);
};

std::span<const Feature> all_features();

}  // namespace tflpipe::targets
