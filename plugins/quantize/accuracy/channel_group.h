#pragma once

#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::quantizer {

/// Activations whose channels can each be divided by a positive factor without changing what the model computes: the
/// producers' weights and biases are divided by it, and the consumers' weights multiplied. All that lies between them
/// has f(s x) = s f(x). Element `i` of a tensor's last axis belongs to channel `i % channels`.
struct ChannelGroup {
  std::int64_t channels = 0;
  std::vector<Tensor> tensors;
  std::vector<Op> producers;
  std::vector<Op> consumers;
  /// The LOGISTIC of each x * sigmoid(x) within. The product passes factors if the LOGISTIC gets x back at its true
  /// size, which takes one more MUL.
  std::vector<Op> gates;
  /// A RELU6 lies within, so the identity holds only for values that reach 6 neither before nor after.
  bool is_capped = false;
};

/// In the order of execution.
std::vector<ChannelGroup> channel_groups(Graph graph);

}  // namespace tflpipe::quantizer
