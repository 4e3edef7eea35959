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

/// XNNPACK skips the DEQUANTIZE of a float16 constant if only such layers read its result. It then takes a layer's bias
/// to have the type of its weights.
bool reads_halves(Op op);
/// Whether the tensor is such a result.
bool stays_half(Tensor tensor);

}  // namespace tflpipe::targets
