#include "web/http_server.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <charconv>
#include <list>
#include <sstream>

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t max_request_bytes = 16384;
constexpr std::size_t max_connections = 64;
constexpr std::size_t chunk_bytes = 65536;
constexpr Duration time_to_ask = 5s;
constexpr Duration time_to_answer = 2min;
constexpr Duration time_for_a_chunk = 30s;
constexpr Duration time_to_hang_up = 1s;

std::optional<asio::ip::address> parse_ip(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  error_code error;
  const asio::ip::address address = asio::ip::make_address(std::string(text), error);
  return error ? std::nullopt : std::optional(address);
}

void keep_from_children(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

std::string head_of(const Response& response, std::size_t length) {
  http::response<http::empty_body> head;
  head.result(response.status);
  head.keep_alive(false);
  head.content_length(length);
  head.set(http::field::content_type, response.content_type);
  head.set(http::field::cache_control, "no-store");
  head.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) head.set(name, value);
  return (std::ostringstream() << head.base()).str();
}

}  // namespace

struct HttpServer::Listener : std::enable_shared_from_this<Listener> {
  Listener(EventLoop& loop, Handler handler) : loop(loop), acceptor(loop.context()), handler(std::move(handler)) {}

  void accept();
  void admit(tcp::socket socket);
  bool is_called(std::string_view host) const;

  EventLoop& loop;
  tcp::acceptor acceptor;
  Handler handler;
  bool is_loopback = true;
  std::vector<std::string> host_names;
  /// Oldest first.
  std::list<std::weak_ptr<Connection>> connections;
  Subscription pause;
};

/// Lives for as long as one of its operations is pending.
class HttpServer::Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, const std::shared_ptr<Listener>& listener)
      : socket_(std::move(socket)), listener_(listener), loop_(listener->loop) {}

  void start() {
    allow(time_to_ask);
    parser_.header_limit(max_request_bytes);
    http::async_read_header(socket_, buffer_, parser_,
                            [self = shared_from_this()](error_code error, std::size_t) { self->answer(error); });
  }

  void close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
    deadline_.reset();
    pending_answer_.reset();
  }

  bool is_being_answered() const { return has_asked_ && !has_answered_; }

 private:
  void allow(Duration time) {
    deadline_ = loop_.after(time, [this] { close(); });
  }

  void answer(error_code error) {
    const auto listener = listener_.lock();
    if (!listener || !socket_.is_open() || error == http::error::end_of_stream) return;
    has_asked_ = true;
    allow(time_to_answer);
    discard_input();

    const auto& request = parser_.get();
    const auto host = request[http::field::host];
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return send({.status = 431, .body = "The request is too long.\n"});
    if (error == http::error::body_limit) return send({.status = 413, .body = "A request may have no body.\n"});
    if (error || request.count(http::field::host) != 1)
      return send({.status = 400, .body = "The request is malformed.\n"});
    if (!listener->is_called({host.data(), host.size()})) {
      return send({.status = 403, .body = "This server does not go by that name; add it to http_hosts.\n"});
    }
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      return send({.status = 405, .body = "This server is read-only.\n", .headers = {{"Allow", "GET, HEAD"}}});
    }
    try {
      const std::string_view target(request.target().data(), request.target().size());
      pending_answer_ = listener->handler(
          target, [self = shared_from_this()](Response response) { self->send(std::move(response)); });
    } catch (const Error& failure) {
      send({.status = 500, .body = std::string(failure.what()) + '\n'});
    }
  }

  void send(Response response) {
    const std::size_t length = response.file ? response.file->size() : response.body.size();
    chunk_ = head_of(response, length);
    unsent_ = parser_.get().method() == http::verb::head ? 0 : length;
    response_.emplace(std::move(response));
    send_chunk();
  }

  void send_chunk() {
    allow(time_for_a_chunk);
    asio::async_write(socket_, asio::buffer(chunk_), [self = shared_from_this()](error_code error, std::size_t) {
      self->pending_answer_.reset();
      if (error) self->close();
      else if (self->take_next_chunk()) self->send_chunk();
      else self->hang_up();
    });
  }

  bool take_next_chunk() {
    chunk_.resize(std::min(unsent_, chunk_bytes));
    try {
      if (response_->file) chunk_.resize(response_->file->read(std::as_writable_bytes(std::span(chunk_))));
      else response_->body.copy(chunk_.data(), chunk_.size(), response_->body.size() - unsent_);
    } catch (const files::FileError&) {
      return false;
    }
    unsent_ -= chunk_.size();
    return !chunk_.empty();
  }

  void hang_up() {
    has_answered_ = true;
    error_code ignored;
    std::ignore = socket_.shutdown(tcp::socket::shutdown_send, ignored);
    allow(time_to_hang_up);
  }

  // Closing a socket with unread input resets it, and the client would lose the answer.
  void discard_input() {
    socket_.async_read_some(asio::buffer(discarded_), [self = shared_from_this()](error_code error, std::size_t) {
      if (!error) self->discard_input();
    });
  }

  tcp::socket socket_;
  std::weak_ptr<Listener> listener_;
  EventLoop& loop_;
  boost::beast::flat_buffer buffer_{2 * max_request_bytes};
  http::request_parser<http::empty_body> parser_;
  std::array<char, 4096> discarded_{};
  std::optional<Response> response_;
  std::string chunk_;
  std::size_t unsent_ = 0;
  bool has_asked_ = false;
  bool has_answered_ = false;
  Subscription deadline_;
  Subscription pending_answer_;
};

void HttpServer::Listener::accept() {
  acceptor.async_accept([weak = weak_from_this()](error_code error, tcp::socket socket) {
    const auto self = weak.lock();
    if (!self) return;
    if (error) {
      // Most likely there are no descriptors left, and asking again at once would spin.
      self->pause = self->loop.after(100ms, [listener = self.get()] { listener->accept(); });
      return;
    }
    self->admit(std::move(socket));
    self->accept();
  });
}

// A full house turns out an old client rather than the new one, or slow clients could shut everyone out.
void HttpServer::Listener::admit(tcp::socket socket) {
  keep_from_children(socket.native_handle());
  connections.remove_if([](const auto& connection) { return connection.expired(); });
  if (connections.size() >= max_connections) {
    auto victim = std::ranges::find_if(connections, [](const auto& old) { return !old.lock()->is_being_answered(); });
    if (victim == connections.end()) victim = connections.begin();
    victim->lock()->close();
    connections.erase(victim);
  }
  const auto connection = std::make_shared<Connection>(std::move(socket), shared_from_this());
  connections.push_back(connection);
  connection->start();
}

bool HttpServer::Listener::is_called(std::string_view host) const {
  const std::string name(host.ends_with(']') ? host : host.substr(0, host.rfind(':')));
  const auto is_name = [&](const std::string& known) { return boost::beast::iequals(known, name); };
  const auto ip = parse_ip(name);
  return is_name("localhost") || std::ranges::any_of(host_names, is_name) ||
         (ip && (ip->is_loopback() || !is_loopback));
}

std::optional<HttpAddress> HttpAddress::parse(std::string_view text) {
  const std::size_t port_start = text.rfind(':') + 1;
  const std::string_view host = text.substr(0, port_start == 0 ? 0 : port_start - 1);
  const auto ip = parse_ip(host.empty() || host == "localhost" ? "127.0.0.1" : host);
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data() + port_start, text.data() + text.size(), port);
  if (!ip || error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return HttpAddress{ip->to_string(), port};
}

std::string HttpAddress::url() const {
  return fmt::format("http://{}:{}/", ip.find(':') == std::string::npos ? ip : '[' + ip + ']', port);
}

HttpServer::HttpServer(EventLoop& loop, const HttpAddress& address, Handler handler)
    : listener_(std::make_shared<Listener>(loop, std::move(handler))) {
  const tcp::endpoint endpoint(asio::ip::make_address(address.ip), address.port);
  try {
    listener_->acceptor = tcp::acceptor(loop.context(), endpoint);
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on {}: {}", address.url(), error.code().message()));
  }
  keep_from_children(listener_->acceptor.native_handle());
  listener_->is_loopback = endpoint.address().is_loopback();
  listener_->accept();
}

HttpServer::~HttpServer() {
  for (const auto& connection : listener_->connections) {
    if (const auto open = connection.lock()) open->close();
  }
}

HttpAddress HttpServer::address() const {
  const tcp::endpoint endpoint = listener_->acceptor.local_endpoint();
  return {endpoint.address().to_string(), endpoint.port()};
}

void HttpServer::set_host_names(std::vector<std::string> names) { listener_->host_names = std::move(names); }

}  // namespace tflpipe::daemon
