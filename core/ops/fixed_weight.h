#pragma once

#include "tflpipe/graph.h"

namespace tflpipe {

/// Whether the tensor is a constant, or one that a few operators have only brought into another form, as DEQUANTIZE
/// does. Other operators on constants, such as BROADCAST_TO, can give far more than the file holds.
inline bool is_fixed_weight(Tensor tensor) {
  // Enough for a constant that is densified, dequantised, transposed and reshaped.
  constexpr int longest_chain = 4;
  for (int i = 0; i < longest_chain && !tensor.is_constant(); ++i) {
    const Op producer = tensor.producer();
    const bool unpacks =
        producer.is_any({OpCode::Dequantize, OpCode::Densify, OpCode::Cast, OpCode::Reshape, OpCode::Transpose});
    if (!unpacks || (producer.input(1) && !producer.input(1).is_constant())) return false;
    tensor = producer.input(0);
  }
  return tensor.is_constant();
}

}  // namespace tflpipe
