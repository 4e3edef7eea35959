#pragma once

#include <functional>

#include "tflpipe/kernel.h"

namespace tflpipe {

/// The meaning of a built-in operator. The shape rule also checks the operands, so that a kernel can trust them.
struct OpDefinition {
  ShapeRule shapes;
  /// Empty for an operator that the evaluator runs itself, or cannot run.
  std::function<Kernel(Op op)> prepare{};
  /// The kernel's outputs are followed by one entry for each input, where it leaves the new values of its state.
  bool updates_state = false;
};

/// Where a family of operators adds its members.
using DefineOp = std::function<void(OpCode code, OpDefinition definition)>;

/// Convolutions, matrix products, pools, resizing, softmax, recurrent layers: ops/network/.
void define_network_ops(const DefineOp& define);
/// Elementwise arithmetic, data movement, reductions and the rest: ops/tensor/.
void define_tensor_ops(const DefineOp& define);

/// Null for a custom operator, and for one that no family defines.
const OpDefinition* find_definition(OpCode code);

}  // namespace tflpipe
