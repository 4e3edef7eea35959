#pragma once

#include "jobs/task.h"

namespace tflpipe::daemon {

/// The process of one attempt. One that goes through a launcher is pending until a node takes its ticket, and only
/// then does its time limit begin.
class JobProcess {
 public:
  /// The last two may destroy this object.
  struct Listener {
    /// Called again and again while it is pending.
    Callback on_pending;
    Callback on_start;
    std::function<void(Exit)> on_exit;
    /// Instead of `on_exit`, if its ticket cannot be written.
    std::function<void(Result)> on_failure;
  };

  JobProcess(EventLoop& loop, Task task, Listener listener);
  JobProcess(const JobProcess&) = delete;

  void cancel();
  /// Spares one that has started since the last look.
  void cancel_if_pending();
  bool is_cancelled() const { return is_cancelled_; }
  bool is_pending() const { return is_pending_; }
  /// Since it started, or while it is pending, since it was handed over.
  Duration age() const { return std::chrono::duration_cast<Duration>(Clock::now() - since_); }

 private:
  void spawn();
  void await_start();
  void note_start();

  EventLoop& loop_;
  Task task_;
  Listener listener_;
  Clock::time_point since_ = Clock::now();
  bool is_pending_ = true;
  bool is_cancelled_ = false;
  std::optional<Child> child_;
  Subscription step_;
};

}  // namespace tflpipe::daemon
