#pragma once

// Stopping a run from outside. Long loops call `stop_if_cancelled`, which unwinds the run as an exception does.
//
// The request belongs to the threads of a run, like their stacks, and is not passed as an argument: the loops that take
// the time lie below any pass's own `Evaluator` and `parallel_for`, which then stop without the pass doing anything.

#include <atomic>
#include <functional>
#include <utility>

namespace tflpipe {

/// Not a std::exception, so that code which recovers from errors lets it through.
struct Cancelled {};

/// Whether one run should stop. Once the answer has been yes, it stays so.
class Cancellation {
 public:
  /// `ask` may be empty, and is called from several threads at once.
  explicit Cancellation(std::function<bool()> ask) : ask_(std::move(ask)) {}

  bool is_requested();

 private:
  std::function<bool()> ask_;
  std::atomic<bool> requested_ = false;
};

/// While it lives, this thread works for the run that `cancellation` stops. Null stands for work that nothing stops.
class CancellationScope {
 public:
  explicit CancellationScope(Cancellation* cancellation);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

  /// This thread's, for a thread that it starts. Null if there is none.
  static Cancellation* current();

 private:
  Cancellation* outer_;
};

/// Throws Cancelled if the run that this thread works for should stop.
void stop_if_cancelled();

}  // namespace tflpipe
