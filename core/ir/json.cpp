#include <nlohmann/json.hpp>

#include "tflpipe/error.h"
#include "tflpipe/value.h"

namespace tflpipe {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::Null: return nullptr;
    case Value::Kind::Bool: return value.as_bool();
    case Value::Kind::Int: return value.as_int();
    case Value::Kind::Real: return value.as_real();
    case Value::Kind::String: return value.as_string();
    case Value::Kind::List: {
      Json items = Json::array();
      for (const Value& item : value.as_list()) items.push_back(json_of(item));
      return items;
    }
    case Value::Kind::Map: break;
  }
  Json entries = Json::object();
  for (const auto& [key, item] : value.as_map()) entries[key] = json_of(item);
  return entries;
}

Value value_of(const Json& json, int depth) {
  constexpr int max_depth = 200;
  if (depth > max_depth) throw UsageError("the JSON is nested more than 200 deep");
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array()) {
    Value::List items;
    for (const Json& item : json) items.push_back(value_of(item, depth + 1));
    return items;
  }
  if (json.is_null()) return {};
  Value::Map entries;
  for (const auto& entry : json.items()) entries.emplace_back(entry.key(), value_of(entry.value(), depth + 1));
  return entries;
}

}  // namespace

std::string to_json(const Value& value, int indent) {
  // Escaping all but ASCII keeps a model's names from reaching a terminal as control codes.
  return json_of(value).dump(indent, ' ', true, Json::error_handler_t::replace);
}

Value parse_json(std::string_view text) {
  try {
    return value_of(Json::parse(text), 0);
  } catch (const Json::exception& error) {
    throw UsageError("not valid JSON: " + printable(error.what()));
  }
}

}  // namespace tflpipe
