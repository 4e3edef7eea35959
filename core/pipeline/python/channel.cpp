#include "pipeline/python/channel.h"

#include <sys/socket.h>

#include <cerrno>

namespace tflpipe::python {

Message Channel::call(const Message& request, const Handler& handler) {
  const std::scoped_lock lock(turn_);
  send(request);
  Message message = receive();
  for (; !message["call"].is_null(); message = receive()) send(reply_to(message, handler));
  if (message["error"].is_null()) return message;
  throw Error(printable(message["error"].as_string()), static_cast<int>(message["status"].as_int()));
}

void Channel::serve(const Handler& handler) { send(reply_to(receive(), handler)); }

Message Channel::receive() {
  return Message::read([&](std::span<std::byte> rest) {
    while (!rest.empty()) rest = rest.subspan(moved(recv(socket_.number(), rest.data(), rest.size(), MSG_WAITALL)));
  });
}

void Channel::send(const Message& message) {
  message.write([&](std::span<const std::byte> rest) {
    while (!rest.empty()) rest = rest.subspan(moved(::send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL)));
  });
}

std::size_t Channel::moved(std::ptrdiff_t result) {
  if (result > 0) return result;
  if (result < 0 && errno == EINTR) return 0;
  is_broken_ = true;
  throw Error("the connection to Python is lost");
}

}  // namespace tflpipe::python
