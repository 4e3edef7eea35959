#include "tflpipe/attributes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

#include "tflpipe/error.h"

namespace tflpipe {
namespace {

constexpr auto padding_names = std::to_array<std::string_view>({"SAME", "VALID"});
constexpr auto activation_names =
    std::to_array<std::string_view>({"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"});
constexpr auto mirror_names = std::to_array<std::string_view>({"REFLECT", "SYMMETRIC"});

// What an option reads as when it is not set, where that is not simply zero.
Value unset_value(std::string_view name) {
  const bool is_dilation = name.starts_with("dilation_") && name.ends_with("_factor");
  if (name.starts_with("stride_") || is_dilation || name == attr::depth_multiplier.name) return 1;
  if (name == attr::beta.name) return 1.0;
  if (name == attr::pot_scale_int16.name) return true;
  return {};
}

// The name of value zero, for the options that are known to be enums.
std::string_view first_enumerator(std::string_view name) {
  if (name == attr::padding.name) return padding_names[0];
  if (name == attr::activation.name) return activation_names[0];
  if (name == attr::mode.name) return mirror_names[0];
  if (name == attr::weights_format.name) return "DEFAULT";
  const bool is_dtype = name.ends_with("out_type") || name.ends_with("_data_type") || name.ends_with("_dtype") ||
                        name == attr::output_type.name || name == attr::quantized_bias_type.name;
  return is_dtype ? "FLOAT32" : "";
}

bool is_unset(std::string_view name, const Value& value) {
  if (value.is_null()) return true;
  if (const Value unset = unset_value(name); !unset.is_null()) return value == unset;
  if (value.kind() == Value::Kind::String)
    return !value.as_string().empty() && value.as_string() == first_enumerator(name);
  return value == Value(0) || value == Value(false);
}

template <class Enum, std::size_t Count>
Enum enumerator(const std::array<std::string_view, Count>& names, std::string_view option, const Value& value) {
  if (value.is_null()) return Enum{};
  const auto* found = value.kind() == Value::Kind::String ? std::ranges::find(names, value.as_string()) : names.end();
  if (found == names.end())
    throw ModelError(fmt::format("the option {} has the unknown value {}", option, to_json(value)));
  return static_cast<Enum>(found - names.begin());
}

const Value* find_entry(const Value::Map& entries, std::string_view name) {
  const auto entry = std::ranges::find(entries, name, &Value::Map::value_type::first);
  return entry == entries.end() ? nullptr : &entry->second;
}

// As Attributes::get, without making the name of an enum's zero.
Value stored_or_unset(const Value::Map& entries, std::string_view name) {
  const Value* stored = find_entry(entries, name);
  return stored == nullptr ? unset_value(name) : *stored;
}

}  // namespace

Value Attributes::get(std::string_view name) const {
  const Value value = stored_or_unset(entries_, name);
  return value.is_null() && !first_enumerator(name).empty() ? Value(first_enumerator(name)) : value;
}

Attributes& Attributes::set(std::string_view name, Value value) {
  // The format's reals are floats, and equal options must compare equal.
  if (value.kind() == Value::Kind::Real) value = static_cast<float>(value.as_real());
  auto place = std::ranges::lower_bound(entries_, name, {}, &Value::Map::value_type::first);
  if (place != entries_.end() && place->first == name) place = entries_.erase(place);
  if (!is_unset(name, value)) entries_.emplace(place, name, std::move(value));
  return *this;
}

bool Attributes::operator==(const Attributes& other) const { return entries_ == other.entries_; }

void Attributes::read(std::string_view name, bool& result) const {
  const Value value = stored_or_unset(entries_, name);
  result = !value.is_null() && value.as_bool();
}

void Attributes::read(std::string_view name, int& result) const {
  result = static_cast<int>(get(Attr<std::int64_t>{name}));
}

void Attributes::read(std::string_view name, std::int64_t& result) const {
  const Value value = stored_or_unset(entries_, name);
  result = value.is_null() ? 0 : value.as_int();
}

void Attributes::read(std::string_view name, float& result) const {
  const Value value = stored_or_unset(entries_, name);
  result = value.is_null() ? 0 : static_cast<float>(value.as_real());
}

void Attributes::read(std::string_view name, std::string& result) const {
  // An enum's value that is newer than the schema has a number and no name.
  if (const Value* value = find_entry(entries_, name)) {
    result = value->kind() == Value::Kind::Int ? std::to_string(value->as_int()) : value->as_string();
  }
}

void Attributes::read(std::string_view name, std::vector<std::int64_t>& result) const {
  if (const Value* value = find_entry(entries_, name)) {
    for (const Value& item : value->as_list()) result.push_back(item.as_int());
  }
}

void Attributes::read(std::string_view name, std::vector<float>& result) const {
  if (const Value* value = find_entry(entries_, name)) {
    for (const Value& item : value->as_list()) result.push_back(static_cast<float>(item.as_real()));
  }
}

void Attributes::read(std::string_view name, DType& result) const {
  const std::string text = get(Attr<std::string>{name});
  const auto dtype = text.empty() ? DType::Float32 : parse_dtype(text);
  if (!dtype) throw ModelError(fmt::format("the option {} names the unknown type {}", name, printable(text)));
  result = *dtype;
}

void Attributes::read(std::string_view name, Padding& result) const {
  result = enumerator<Padding>(padding_names, name, stored_or_unset(entries_, name));
}

void Attributes::read(std::string_view name, Activation& result) const {
  result = enumerator<Activation>(activation_names, name, stored_or_unset(entries_, name));
}

void Attributes::read(std::string_view name, MirrorMode& result) const {
  result = enumerator<MirrorMode>(mirror_names, name, stored_or_unset(entries_, name));
}

Value Attributes::encode(DType value) { return boost::to_upper_copy(std::string(to_string(value))); }

Value Attributes::encode(Padding value) { return padding_names.at(static_cast<std::size_t>(value)); }
Value Attributes::encode(Activation value) { return activation_names.at(static_cast<std::size_t>(value)); }
Value Attributes::encode(MirrorMode value) { return mirror_names.at(static_cast<std::size_t>(value)); }

}  // namespace tflpipe
