#pragma once

// A loop reads its input a step at a time, and writes each result into a copy of all the results so far. Unrolled as it
// stands, it would copy the square of its length. So the steps are kept apart, and only the last join is left alive.

#include <unordered_map>

#include "tflpipe/builder.h"

namespace tflpipe::c {

class Sequences {
 public:
  explicit Sequences(const Builder& builder) : builder_(builder) {}

  /// The result of `op`, if it only takes or joins whole steps along the first axis. Else null.
  Tensor shortcut(Op op);

 private:
  Tensor step_of(Tensor sequence, std::int64_t step);
  /// Appends the steps from `begin` up to `end`, as the parts that they were joined from.
  void take(Tensor sequence, std::int64_t begin, std::int64_t end, std::vector<Tensor>& parts) const;

  const Builder& builder_;
  std::unordered_map<Tensor, std::vector<Tensor>> unpacked_;
};

}  // namespace tflpipe::c
