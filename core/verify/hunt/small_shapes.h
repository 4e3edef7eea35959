#pragma once

#include <set>
#include <span>

#include "tflpipe/graph.h"

namespace tflpipe::hunt {

/// Smaller inputs for some operators. Sizes that a constant has too, such as a layer's channels, stay; equal sizes stay
/// equal. The operators may still refuse them, as a RESHAPE does.
class SmallShapes {
 public:
  /// Keeps the sizes of the operators' data that does not vary.
  template <class Varies>
  SmallShapes(std::span<const Op> ops, const Varies& varies) {
    for (const Op op : ops) {
      for (const Tensor input : op.inputs()) {
        if (input && !varies(input)) keep_sizes_of(op, input);
      }
    }
  }

  /// Each other size becomes `size`, or one more if strides should still meet an odd size.
  Shape of(const Shape& shape, std::int64_t size, bool keeps_parity) const;

 private:
  void keep_sizes_of(Op op, Tensor constant);

  std::set<std::int64_t> kept_;
};

}  // namespace tflpipe::hunt
