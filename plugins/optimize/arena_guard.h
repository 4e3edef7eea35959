#pragma once

#include <vector>

#include "targets/placement/problem.h"
#include "tflpipe/pass.h"

namespace tflpipe::optimize {

/// TFLite Micro's planner is greedy, and breaks ties by the order of tensors in the file. So a graph with fewer live
/// bytes can get a larger arena than the one that it was made from.
class ArenaGuard {
 public:
  /// Remembers what the model asks of the planner now.
  explicit ArenaGuard(const Model& model);

  /// Renumbers tensors until the arena is no larger than it was. If no such move helps, tells the user.
  void hold(PassContext& context) const;

 private:
  std::vector<placement::Buffer> old_buffers_;
};

}  // namespace tflpipe::optimize
