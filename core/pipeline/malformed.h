#pragma once

#include <optional>
#include <string>

#include "tflpipe/model.h"

namespace tflpipe {

enum class Scrutiny : std::uint8_t {
  /// Only operands whose shapes do not fit their operator, which no runtime would run.
  Shapes,
  /// Also types and scales that no kernel takes, and stored result shapes that are not the real ones.
  Full,
};

/// The first operator that breaks its own rules, which passes may take for granted. This can cost as much as running
/// the model, so it is asked only after a failure.
std::optional<std::string> find_malformed_operator(const Model& model, Scrutiny scrutiny);

}  // namespace tflpipe
