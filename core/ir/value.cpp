#include "tflpipe/value.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tflpipe/error.h"

namespace tflpipe {
namespace {

void require(Value::Kind actual, Value::Kind wanted) {
  constexpr std::array names{"nothing", "true or false", "a whole number", "a number", "text", "a list", "a mapping"};
  if (actual == wanted) return;
  throw Error(std::string("expected ") + names[static_cast<int>(wanted)] + ", found " +
              names[static_cast<int>(actual)]);
}

}  // namespace

Value::Value(std::string value) : kind_(Kind::String), shared_(std::make_shared<std::string>(std::move(value))) {}
Value::Value(std::string_view value) : Value(std::string(value)) {}
Value::Value(const char* value) : Value(std::string(value)) {}
Value::Value(List items) : kind_(Kind::List), shared_(std::make_shared<List>(std::move(items))) {}
Value::Value(Map entries) : kind_(Kind::Map), shared_(std::make_shared<Map>(std::move(entries))) {}

bool Value::as_bool() const {
  require(kind_, Kind::Bool);
  return integer_ != 0;
}

std::int64_t Value::as_int() const {
  require(kind_, Kind::Int);
  return integer_;
}

double Value::as_real() const {
  if (kind_ == Kind::Int) return static_cast<double>(integer_);
  require(kind_, Kind::Real);
  return real_;
}

const std::string& Value::as_string() const {
  require(kind_, Kind::String);
  return *static_cast<const std::string*>(shared_.get());
}

const Value::List& Value::as_list() const {
  require(kind_, Kind::List);
  return *static_cast<const List*>(shared_.get());
}

const Value::Map& Value::as_map() const {
  require(kind_, Kind::Map);
  return *static_cast<const Map*>(shared_.get());
}

const Value& Value::operator[](std::string_view key) const {
  static const Value null;
  if (kind_ != Kind::Map) return null;
  const auto entry = std::ranges::find(as_map(), key, &Map::value_type::first);
  return entry == as_map().end() ? null : entry->second;
}

void Value::set(std::string_view key, Value value) {
  if (is_null()) *this = Map{};
  if (shared_.use_count() > 1) *this = Map(as_map());
  // No other value shares the map now, and it was not made const.
  auto& entries = const_cast<Map&>(as_map());
  const auto entry = std::ranges::find(entries, key, &Map::value_type::first);
  if (entry == entries.end()) entries.emplace_back(key, std::move(value));
  else entry->second = std::move(value);
}

bool Value::operator==(const Value& other) const {
  const auto is_number = [](Kind kind) { return kind == Kind::Int || kind == Kind::Real; };
  if (kind_ != other.kind_) return is_number(kind_) && is_number(other.kind_) && as_real() == other.as_real();
  switch (kind_) {
    case Kind::Real: return real_ == other.real_ || (std::isnan(real_) && std::isnan(other.real_));
    case Kind::String: return as_string() == other.as_string();
    case Kind::List: return as_list() == other.as_list();
    case Kind::Map: return as_map() == other.as_map();
    default: return integer_ == other.integer_;
  }
}

}  // namespace tflpipe
