#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/files/descriptor.h"
#include "system/event_loop.h"

namespace tflpipe::daemon {

struct HttpAddress {
  std::string ip;
  std::uint16_t port = 0;

  /// Reads `127.0.0.1:8080` or `[::1]:8080`. With `localhost` or no address at all, it is loopback.
  static std::optional<HttpAddress> parse(std::string_view text);
  std::string url() const;
  bool operator==(const HttpAddress&) const = default;
};

struct Response {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body{};
  /// Sent instead of the body.
  std::optional<files::Descriptor> file{};
  std::vector<std::pair<std::string, std::string>> headers{};
};

/// Answers GET and HEAD, one request a connection. It limits the size of a request, the time that a client may take
/// and the number of clients, so that none can hold up the others or the jobs.
class HttpServer {
 public:
  using Reply = std::function<void(Response)>;
  /// Calls `reply` once, now or later. What it returns is dropped if the client is.
  using Handler = std::function<Subscription(std::string_view target, const Reply& reply)>;

  /// Throws Error if it cannot listen.
  HttpServer(EventLoop& loop, const HttpAddress& address, Handler handler);
  ~HttpServer();

  /// With the port that the system chose, if 0 was asked for.
  HttpAddress address() const;
  /// Requests must name the server as localhost, by an IP address, or as one of these. That stops a page from
  /// another site that points its own name at this address.
  void set_host_names(std::vector<std::string> names);

 private:
  class Connection;
  struct Listener;
  std::shared_ptr<Listener> listener_;
};

}  // namespace tflpipe::daemon
