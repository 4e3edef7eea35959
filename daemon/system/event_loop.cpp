#include "system/event_loop.h"

#include <fcntl.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>

namespace tflpipe::daemon {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

// Enough that a stalled share or a large model leaves threads for the other folders.
constexpr std::size_t background_threads = 8;

template <class Source>
struct Listener {
  Listener(asio::io_context& context, Callback callback) : source(context), callback(std::move(callback)) {}
  Source source;
  Callback callback;
};

template <class Source, class... How>
void keep_listening(const std::shared_ptr<Listener<Source>>& listener, How... how) {
  listener->source.async_wait(how..., [weak = std::weak_ptr(listener), how...](error_code error, auto...) {
    const auto alive = weak.lock();
    if (!alive || error) return;
    alive->callback();
    keep_listening(alive, how...);
  });
}

}  // namespace

struct EventLoop::State {
  asio::io_context context;
  std::optional<asio::thread_pool> pool;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {
  // The threads inherit a full mask, so that no signal interrupts their reads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  state_->pool.emplace(background_threads);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto until_stopped = asio::make_work_guard(state_->context);
  state_->context.restart();
  state_->context.run();
}

void EventLoop::stop() { state_->context.stop(); }

asio::io_context& EventLoop::context() { return state_->context; }

Subscription EventLoop::after(Clock::duration delay, Callback callback) {
  const auto timer = std::make_shared<Listener<asio::steady_timer>>(state_->context, std::move(callback));
  timer->source.expires_after(delay);
  timer->source.async_wait([weak = std::weak_ptr(timer)](error_code) {
    if (const auto alive = weak.lock()) alive->callback();
  });
  return timer;
}

Subscription EventLoop::on_signal(int number, Callback callback) {
  const auto signals = std::make_shared<Listener<asio::signal_set>>(state_->context, std::move(callback));
  signals->source.add(number);
  keep_listening(signals);
  return signals;
}

Subscription EventLoop::on_readable(int descriptor, Callback callback) {
  using Stream = asio::posix::stream_descriptor;
  const auto stream = std::make_shared<Listener<Stream>>(state_->context, std::move(callback));
  stream->source.assign(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  keep_listening(stream, Stream::wait_read);
  return stream;
}

Subscription EventLoop::offload(Callback work, Callback done) {
  const auto waiting = std::make_shared<Callback>(std::move(done));
  asio::post(*state_->pool, [&context = state_->context, work = std::move(work), weak = std::weak_ptr(waiting)] {
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    asio::post(context, [weak, failure] {
      if (failure) std::rethrow_exception(failure);
      if (const auto alive = weak.lock()) (*alive)();
    });
  });
  return waiting;
}

}  // namespace tflpipe::daemon
