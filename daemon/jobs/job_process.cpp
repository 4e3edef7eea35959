#include "jobs/job_process.h"

#include "cluster/ticket.h"
#include "jobs/attempt.h"

namespace tflpipe::daemon {
namespace {

constexpr Duration pause_between_polls = std::chrono::milliseconds(250);

}  // namespace

JobProcess::JobProcess(EventLoop& loop, Task task, Listener listener)
    : loop_(loop), task_(std::move(task)), listener_(std::move(listener)) {
  if (task_.settings->launcher.empty()) {
    spawn();
    note_start();
    return;
  }
  const auto hand_over = [this](std::optional<Result> failure) {
    if (failure) return std::exchange(listener_.on_failure, {})(std::move(*failure));
    spawn();
    await_start();
  };
  step_ = loop_.in_background([task = task_] { return prepare_for_launcher(task); }, hand_over);
}

void JobProcess::cancel() {
  is_cancelled_ = true;
  if (child_) child_->stop("was cancelled");
}

void JobProcess::cancel_if_pending() {
  if (is_pending_ && !is_ticket_taken(task_.workspace)) cancel();
}

void JobProcess::spawn() {
  child_.emplace(loop_, launch_of(task_), [this](Exit exit) {
    step_.reset();
    is_pending_ = false;
    std::exchange(listener_.on_exit, {})(std::move(exit));
  });
  if (is_cancelled_) cancel();
}

void JobProcess::await_start() {
  const auto proceed = [this](bool has_started) {
    if (has_started) return note_start();
    listener_.on_pending();
    await_start();
  };
  step_ = loop_.after(pause_between_polls, [this, proceed] {
    step_ = loop_.in_background([workspace = task_.workspace] { return is_ticket_taken(workspace); }, proceed);
  });
}

void JobProcess::note_start() {
  is_pending_ = false;
  since_ = Clock::now();
  if (child_) child_->set_timeout(task_.settings->timeout);
  listener_.on_start();
}

}  // namespace tflpipe::daemon
