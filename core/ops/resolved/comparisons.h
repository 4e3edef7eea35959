#pragma once

#include <array>
#include <optional>

#include "kernels/fixed_point.h"
#include "tflpipe/graph.h"

namespace tflpipe {

/// What is compared is `multiplier.apply(steps << headroom)`: the real number in steps of 1/256, so two that are closer
/// are equal.
struct ResolvedComparand {
  static constexpr int headroom = 8;

  std::int32_t zero_point = 0;
  Multiplier multiplier;
};
/// For both inputs of a comparison. Nothing where their stored values are compared.
std::optional<std::array<ResolvedComparand, 2>> resolve_comparison(Op op);

}  // namespace tflpipe
