#pragma once

// Integer kernels add in 32 bits and do not saturate, so a long sum can wrap around on an input that calibration never
// saw.

#include <optional>
#include <string>

#include "encoding.h"

namespace tflpipe::quantizer {

/// Enlarges the scale of each channel whose sum of products could overflow on some int8 input.
void make_room_for_sums(Quantization& scales, const Array& weights, int channel_axis, std::span<const float> bias,
                        Encoding input);

/// Whether a dynamic-range kernel can add up each channel of these int8 weights, and their products with any input.
bool hybrid_sums_fit(const Array& weights, int channel_axis);

/// For an operator with no weights to rescale: why its kernel for `dtype` could overflow; nothing if it cannot.
std::optional<std::string> overflow_obstacle(Op op, DType dtype);

}  // namespace tflpipe::quantizer
