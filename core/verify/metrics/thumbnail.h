#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "tflpipe/value.h"

namespace tflpipe::metrics {

/// Red, green and blue, from 0 to 1.
using Colour = std::array<float, 3>;

/// A picture, shrunk to a few kilobytes: its `width`, its `height`, and `jpeg` in Base64. Pixels count row by row.
Value thumbnail(std::int64_t height, std::int64_t width, const std::function<Colour(std::int64_t pixel)>& colour_at);

}  // namespace tflpipe::metrics
