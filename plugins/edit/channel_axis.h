#pragma once

#include "interface.h"

namespace tflpipe::edit {

/// The axis of a four-dimensional input or output that the nearest convolution, pool or resizing takes for its
/// channels. Nothing if there is none that only transposes and operators that keep the axes lead to.
std::optional<int> channel_axis(Side side, Tensor edge);

}  // namespace tflpipe::edit
