#pragma once

// How much RAM a model takes on stock TFLite Micro. The arena has a head, for activations and the kernels' scratch
// buffers, and a tail, for all that lasts from call to call. None of these functions throws on an odd model.

#include <cstdint>
#include <vector>

#include "targets/placement/kernel_needs.h"
#include "tflpipe/model.h"

namespace tflpipe::placement {

/// The head: what the model's own plan takes if it has one, else what the runtime's planner would.
std::int64_t arena_head_bytes(const Model& model, Kernels kernels = Kernels::Reference);

struct Arena {
  /// The library that these figures are of: of several, the one that needs most.
  Kernels kernels = Kernels::Reference;
  std::int64_t head = 0;
  /// On a 64-bit machine. A 32-bit board needs a few percent less.
  std::int64_t tail = 0;
  /// The smallest arena in which the model loads. More than head and tail where loading itself needs more.
  std::int64_t total = 0;

  /// Where most bytes of the head are in use. Null if the main graph has no operator.
  Op peak_op{};
  std::int64_t peak_bytes = 0;
  /// The tensors that live there, largest first.
  std::vector<Tensor> peak_tensors{};
  /// Operators whose kernels may take more than is counted: the user's own, and those that the runtime lacks.
  std::vector<Op> unknown_ops{};
};
Arena predict_arena(const Model& model, Kernels kernels = Kernels::Reference);

/// The bytes of the head that are in use while each operator of the main graph runs, in the order of `Graph::ops`.
/// Bytes that tensors share under the model's plan count once.
std::vector<std::int64_t> live_bytes_by_op(const Model& model, Kernels kernels = Kernels::Reference);

/// What one more operator, and one more tensor, add to the tail; the first without the padding that may precede it.
std::int64_t tail_bytes(Op op, Kernels kernels);
inline constexpr std::int64_t tail_bytes_per_tensor = 24;

/// How many slots the interpreter's `MicroResourceVariables` needs.
int resource_variable_count(const Model& model);

/// Vela, the compiler for Ethos-U, plans memory itself and builds the offsets into the NPU's code.
bool is_compiled_by_vela(const Model& model);

}  // namespace tflpipe::placement
