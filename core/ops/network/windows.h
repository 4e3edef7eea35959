#pragma once

// The windows of convolutions and pools, for inputs of any size.

#include <array>

#include "kernels/sliding.h"
#include "tflpipe/facts.h"

namespace tflpipe::network {

/// Depth, height and width.
using Windows = std::array<Window, 3>;

/// The operator's strides, dilations and padding, and a pool's size.
Windows windows_of(Op op);
/// With the sizes of a convolution's weights: [out, height, width, in], or in 3-D [depth, height, width, *, *].
Windows sized(Windows windows, const Shape& weights);
/// At the graph's present shapes, one window for each axis between the batch and the channels.
std::vector<Window> spatial_windows(Op op);
/// `image` with each spatial size replaced by the number of the window's places, and with other channels.
Shape shape_of_places(const Windows& windows, const Shape& image, Dim channels);
/// Both shapes are [batch, (depth,) height, width, channels].
Sliding sliding_over(const Windows& windows, const Shape& image, const Shape& places);

}  // namespace tflpipe::network
