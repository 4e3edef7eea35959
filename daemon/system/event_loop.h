#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace tflpipe::daemon {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::milliseconds;
using Callback = std::function<void()>;

/// Keeps a callback registered. Once it is dropped the callback is never called, so an object that holds its own
/// subscriptions may go at any time, even inside one of them.
using Subscription = std::shared_ptr<void>;

/// The one thread on which all of the daemon's state lives. An exception from a callback leaves `run`.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  void run();
  void stop();
  boost::asio::io_context& context();

  [[nodiscard]] Subscription after(Clock::duration delay, Callback callback);
  [[nodiscard]] Subscription on_signal(int number, Callback callback);
  /// Calls back for as long as there is something to read.
  [[nodiscard]] Subscription on_readable(int descriptor, Callback callback);

  /// Calls `work` on another thread, for what may wait long on a disk or a share, then `done` with its result on this
  /// one. `work` runs on even if the subscription is dropped, so it must own all that it uses.
  template <class Work, class Done>
  [[nodiscard]] Subscription in_background(Work work, Done done) {
    const auto result = std::make_shared<std::optional<decltype(work())>>();
    return offload([result, work = std::move(work)] { result->emplace(work()); },
                   [result, done = std::move(done)] { done(std::move(**result)); });
  }

 private:
  Subscription offload(Callback work, Callback done);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tflpipe::daemon
