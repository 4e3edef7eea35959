#include "pipeline/python/message.h"

#include <memory>

#include "tflpipe/error.h"

namespace tflpipe::python {
namespace {

Array in_numpy_type(const Array& array) {
  using enum DType;
  switch (array.dtype()) {
    case Int2:
    case Int4: return Array::from_ints(Int8, array.shape(), array.to_ints());
    case UInt4: return Array::from_ints(UInt8, array.shape(), array.to_ints());
    case BFloat16:
    case Float8E4M3:
    case Float8E5M2: return Array::from_floats(Float32, array.shape(), array.to_floats());
    case Resource:
    case Variant: throw ModelError("NumPy has no type for a " + std::string(to_string(array.dtype())));
    default: return array;
  }
}

}  // namespace

Value Message::attach(Bytes bytes) {
  attachments_.push_back(std::move(bytes));
  return Value::Map{{"$bytes", attachments_.size() - 1}};
}

Value Message::attach(const Array& array) {
  const Array plain = in_numpy_type(array);
  Value::List strings;
  if (plain.dtype() == DType::String) {
    for (const std::string& text : plain.to_strings()) strings.push_back(attach(Bytes::copy_of(text)));
  }
  return Value::Map{{"$array", plain.dtype() == DType::String ? Value(strings) : attach(plain.bytes())},
                    {"dtype", to_string(plain.dtype())},
                    {"shape", plain.shape().sizes()}};
}

const Bytes& Message::bytes(const Value& reference) const { return attachments_.at(reference["$bytes"].as_int()); }

Array Message::array(const Value& reference) const {
  std::vector<std::int64_t> sizes;
  for (const Value& size : reference["shape"].as_list()) sizes.push_back(size.as_int());
  const std::string& name = reference["dtype"].as_string();
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype) throw UsageError("a model cannot hold elements of the type " + printable(name));
  if (dtype == DType::String) return Array::from_strings(Shape::of(sizes), paths(reference["$array"]));
  return {*dtype, Shape::of(sizes), bytes(reference["$array"])};
}

std::vector<std::string> Message::paths(const Value& references) const {
  std::vector<std::string> texts;
  for (const Value& reference : references.as_list()) texts.push_back(path(reference));
  return texts;
}

Message Message::read(const std::function<void(std::span<std::byte>)>& fill) {
  std::uint64_t count = 0;
  fill(std::as_writable_bytes(std::span(&count, 1)));
  std::vector<std::uint64_t> sizes(count);
  fill(std::as_writable_bytes(std::span(sizes)));
  Message message;
  for (const std::uint64_t size : sizes) {
    const auto part = std::make_shared<std::vector<std::byte>>(size);
    fill(*part);
    message.attachments_.emplace_back(part, *part);
  }
  message.body = parse_json(message.attachments_.at(0).text());
  message.attachments_.erase(message.attachments_.begin());
  return message;
}

void Message::write(const std::function<void(std::span<const std::byte>)>& put) const {
  const std::string json = to_json(body);
  std::vector<std::uint64_t> header{attachments_.size() + 1, json.size()};
  for (const Bytes& part : attachments_) header.push_back(part.size());
  // In one piece, so that a small message wakes its reader once.
  const std::string start = std::string(Bytes({}, std::as_bytes(std::span(header))).text()) + json;
  put(std::as_bytes(std::span(start)));
  for (const Bytes& part : attachments_) put(part.span());
}

Message reply_to(const Message& request, const Handler& handler) {
  Message reply;
  const auto refuse = [&](const std::string& text, int status) {
    reply = {};
    reply.body = Value::Map{{"error", text}, {"status", status}};
  };
  try {
    reply.body = Value::Map{{"result", handler(request, reply)}};
  } catch (const Error& error) {
    refuse(error.what(), error.exit_status());
  } catch (const std::bad_alloc&) {
    refuse("out of memory", 1);
  } catch (const std::exception& error) {
    refuse(printable(error.what()), 1);
  }
  return reply;
}

}  // namespace tflpipe::python
