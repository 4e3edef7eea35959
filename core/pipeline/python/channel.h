#pragma once

#include <atomic>
#include <mutex>

#include "pipeline/python/message.h"
#include "support/files/descriptor.h"

namespace tflpipe::python {

/// A socket to a Python process, over which either side calls the other. Failures are Errors.
class Channel {
 public:
  explicit Channel(files::Descriptor socket) : socket_(std::move(socket)) {}

  /// Waits for the reply, while `handler` answers what Python asks meanwhile. Throws the error that Python replies
  /// with. Threads take turns.
  Message call(const Message& request, const Handler& handler = {});
  /// Waits for one request, and replies.
  void serve(const Handler& handler);

  /// Whether the other side has gone.
  bool is_broken() const { return is_broken_; }

 private:
  Message receive();
  void send(const Message& message);
  /// The bytes that a system call has moved.
  std::size_t moved(std::ptrdiff_t result);

  files::Descriptor socket_;
  std::mutex turn_;
  std::atomic<bool> is_broken_ = false;
};

}  // namespace tflpipe::python
