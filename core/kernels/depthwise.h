#pragma once

// The sums of a depthwise convolution. Vectors run along the channels, and `T` is float, int32 or int64.

#include <span>

#include "kernels/matrix.h"

namespace tflpipe {

template <class T>
struct DepthwiseTap {
  /// What the tap covers at the first place of a run.
  const T* data;
  const T* weights;
};

/// Neighbouring places in a row of the output, at which the same taps fall inside the image.
template <class T>
struct DepthwiseRun {
  std::span<const DepthwiseTap<T>> taps;
  std::int64_t data_stride;
  Rows<T> sums;
};

template <class T>
void sum_depthwise(const DepthwiseRun<T>& run);

}  // namespace tflpipe
