#pragma once

// Choosing the order of a computation so that few bytes live at once.
//
// The best order is NP-hard to find. This is a beam search over sets of finished tasks, under a limit on the peak
// that bisection lowers. It is exact while no more than 64 sets of one size stay under the limit.

#include <cstdint>
#include <span>
#include <vector>

namespace tflpipe::placement {

struct Task {
  /// Indices of values, each named once.
  std::vector<int> reads{};
  std::vector<int> writes{};
  /// Tasks that must come first, the writers of what it reads among them. All have lower indices.
  std::vector<int> after{};
  /// Values of `reads` that it can write its result over, if it is their last reader.
  std::vector<int> overwrites{};
  std::int64_t scratch = 0;
};

struct Workload {
  struct Value {
    std::int64_t size = 0;
    /// Lives to the end. A value that no task writes lives from the start.
    bool is_result = false;
  };
  std::vector<Value> values;
  std::vector<Task> tasks;
};

/// The most bytes that live at once when the tasks run in this order.
std::int64_t peak_of(const Workload& workload, std::span<const int> order);

/// The indices of the tasks, in the order of the lowest peak found. That is their own order unless another is better.
std::vector<int> schedule(const Workload& workload);

}  // namespace tflpipe::placement
