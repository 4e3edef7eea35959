#pragma once

#include "targets/placement/kernel_needs.h"

namespace tflpipe::memory {

/// A plan is checked in a real arena, so none is made or trusted beyond this, which is far past any microcontroller.
inline constexpr ByteSize largest_plan{256 << 20};

/// What a plan may count on in the runtime's kernels.
struct Rules {
  placement::Kernels kernels = placement::Kernels::Reference;
  /// A result may lie on its operand where it is the same bytes, or is computed element by element.
  bool in_place = true;
  /// The result of a convolution, pool or PAD may cover the part of its input that has been read.
  bool overlap = false;
};

}  // namespace tflpipe::memory
