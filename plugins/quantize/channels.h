#pragma once

// Arithmetic on the channels of float32 weights: the slices along one axis.

#include <span>
#include <vector>

#include "tflpipe/array.h"

namespace tflpipe::quantizer {

/// The largest magnitude in each channel.
std::vector<float> channel_peaks(const Array& values, int axis);

/// The largest magnitude of all.
float peak_of(const Array& values);

/// Multiplies each channel by its factor.
void scale_channels(Array& values, int axis, std::span<const float> factors);

}  // namespace tflpipe::quantizer
