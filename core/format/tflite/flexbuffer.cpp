#include <flatbuffers/flexbuffers.h>

#include "tflpipe/format.h"

namespace tflpipe {
namespace {

// `allowance` bounds the work, since a FlexBuffer's lists may share their items.
Value decode(flexbuffers::Reference item, std::int64_t& allowance);

template <class Vector>
Value decode_list(const Vector& items, std::int64_t& allowance) {
  Value::List list;
  for (std::size_t index = 0; index < items.size() && allowance > 0; ++index)
    list.push_back(decode(items[index], allowance));
  return list;
}

Value decode(flexbuffers::Reference item, std::int64_t& allowance) {
  --allowance;
  if (item.IsBool()) return item.AsBool();
  if (item.IsIntOrUint()) return item.AsInt64();
  if (item.IsFloat()) return item.AsDouble();
  if (item.IsString() || item.IsKey()) {
    std::string text = item.IsKey() ? item.AsKey() : item.AsString().str();
    allowance -= std::ssize(text);
    return text;
  }
  if (item.IsBlob()) {
    const flexbuffers::Blob blob = item.AsBlob();
    allowance -= static_cast<std::int64_t>(blob.size());
    return std::string(reinterpret_cast<const char*>(blob.data()), blob.size());
  }
  if (item.IsMap()) {
    const flexbuffers::Map map = item.AsMap();
    Value::Map entries;
    for (std::size_t index = 0; index < map.size() && index < map.Keys().size() && allowance > 0; ++index) {
      entries.emplace_back(map.Keys()[index].AsKey(), decode(map.Values()[index], allowance));
    }
    return entries;
  }
  if (item.IsTypedVector()) return decode_list(item.AsTypedVector(), allowance);
  if (item.IsFixedTypedVector()) return decode_list(item.AsFixedTypedVector(), allowance);
  return item.IsVector() ? decode_list(item.AsVector(), allowance) : Value{};
}

void encode(flexbuffers::Builder& builder, const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Null: return builder.Null();
    case Value::Kind::Bool: return builder.Bool(value.as_bool());
    case Value::Kind::Int: return builder.Int(value.as_int());
    case Value::Kind::Real: return builder.Double(value.as_real());
    case Value::Kind::String: builder.String(value.as_string()); return;
    case Value::Kind::List:
      builder.Vector([&] {
        for (const Value& item : value.as_list()) encode(builder, item);
      });
      return;
    case Value::Kind::Map:
      builder.Map([&] {
        for (const auto& [key, item] : value.as_map()) {
          builder.Key(key);
          encode(builder, item);
        }
      });
  }
}

}  // namespace

Value read_flexbuffer(const Bytes& bytes) {
  const Bytes aligned = Bytes::copy_of(bytes.span());
  const auto* data = reinterpret_cast<const std::uint8_t*>(aligned.data());
  std::vector<std::uint8_t> visited;
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE || !flexbuffers::VerifyBuffer(data, bytes.size(), &visited))
    return {};
  std::int64_t allowance = (16 * static_cast<std::int64_t>(bytes.size())) + 1024;
  const Value value = decode(flexbuffers::GetRoot(data, bytes.size()), allowance);
  return allowance > 0 ? value : Value{};
}

Bytes write_flexbuffer(const Value& value) {
  flexbuffers::Builder builder;
  encode(builder, value);
  builder.Finish();
  return Bytes::copy_of(std::as_bytes(std::span(builder.GetBuffer())));
}

}  // namespace tflpipe
