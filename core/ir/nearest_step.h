#pragma once

#include <algorithm>
#include <cstdint>

namespace tflpipe {

/// As `std::round`, in a form that can be vectorised. NaN and values far out of any 16-bit range saturate.
inline std::int32_t nearest_step(float x) {
  constexpr float limit = 1 << 20;
  const float bounded = std::min(limit, std::max(-limit, x));
  const auto whole = static_cast<std::int32_t>(bounded);
  return whole + static_cast<std::int32_t>(2 * (bounded - static_cast<float>(whole)));
}

}  // namespace tflpipe
