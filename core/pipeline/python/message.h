#pragma once

// What the engine and the Python package say to each other; python/tflpipe/_message.py is the other side.
//
// A request is `{"call": NAME, ...}`, and its reply `{"result": ...}` or `{"error": TEXT, "status": EXIT_STATUS}`.
// On the wire, a message is the count of its parts, their sizes, and the parts: the JSON, then the bytes it refers to.

#include <functional>
#include <string>
#include <vector>

#include "tflpipe/array.h"
#include "tflpipe/value.h"

namespace tflpipe::python {

class Message {
 public:
  /// Values that stand for bulk data in `body`. Element types that NumPy lacks are widened.
  Value attach(Bytes bytes);
  Value attach(const Array& array);
  /// The way back.
  const Bytes& bytes(const Value& reference) const;
  Array array(const Value& reference) const;
  /// Paths need not be UTF-8, so they travel as bytes.
  std::string path(const Value& reference) const { return std::string(bytes(reference).text()); }
  std::vector<std::string> paths(const Value& references) const;

  const Value& operator[](std::string_view key) const { return body[key]; }

  static Message read(const std::function<void(std::span<std::byte>)>& fill);
  void write(const std::function<void(std::span<const std::byte>)>& put) const;

  Value body;

 private:
  std::vector<Bytes> attachments_;
};

/// Gives the result of a request. Its bulk data is attached to `reply`.
using Handler = std::function<Value(const Message& request, Message& reply)>;

/// The reply of `handler`, which holds the error if it throws.
Message reply_to(const Message& request, const Handler& handler);

}  // namespace tflpipe::python
