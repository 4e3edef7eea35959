#include "pipeline/option_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tflpipe {
namespace {

using Scalar = OptionSpec::Scalar;

bool is_word(const OptionSpec& spec, const std::string& text) { return std::ranges::count(spec.words, text) > 0; }

double real_value(const yaml::Node& node) {
  if (!node.is_scalar() || !node.as_string().ends_with('%')) return node.as_real();
  const std::string& text = node.as_string();
  const auto percent =
      yaml::Node::scalar(text.substr(0, text.find_last_not_of(" %") + 1), false, node.position()).try_real();
  return percent ? *percent / 100 : node.as_real();
}

Value within_limits(const OptionSpec& spec, const yaml::Node& node, Value number) {
  const double value = number.as_real();
  if (std::isnan(value)) throw node.error(fmt::format("{} must be a number", spec.name));
  if (spec.min && value < *spec.min) throw node.error(fmt::format("{} must be at least {}", spec.name, *spec.min));
  if (spec.max && value > *spec.max) {
    const std::string hint = *spec.max == 1 && value <= 100 ? fmt::format("; did you mean {}%?", value) : "";
    throw node.error(fmt::format("{} must be at most {}{}", spec.name, *spec.max, hint));
  }
  return number;
}

Value scalar_value(const OptionSpec& spec, const yaml::Node& node, const PathResolver& resolve_path) {
  if (spec.scalar == Scalar::Bool) return node.as_bool();
  if (spec.scalar == Scalar::Int) return within_limits(spec, node, node.as_int());
  if (spec.scalar == Scalar::Real) return within_limits(spec, node, real_value(node));
  if (node.is_scalar() && is_word(spec, node.as_string())) return node.as_string();
  if (takes_text(spec)) {
    const yaml::Node literal = node.literally();
    // A map's values are contents, which may be empty; anything else names something.
    const bool is_content =
        spec.scalar == Scalar::String && std::ranges::count(spec.nesting, OptionSpec::Nesting::Map) > 0;
    if (literal.as_string().empty() && !is_content)
      throw node.error(fmt::format("{} is empty; give it a value, or null for the default", spec.name));
    return spec.scalar == Scalar::Path ? resolve_path(literal) : literal.as_string();
  }
  const std::string& text = node.as_string();
  if (spec.scalar == Scalar::Size) {
    if (const auto size = ByteSize::parse(text)) return within_limits(spec, node, size->bytes);
  }
  const std::string wanted =
      spec.scalar == Scalar::Size ? "a " + describe_type(spec) + ", such as 256KiB" : describe_type(spec);
  throw node.error(
      fmt::format("{} must be {}, not {}{}", spec.name, wanted, node.describe(), did_you_mean(text, spec.words)));
}

Value nested_value(const OptionSpec& spec, std::size_t depth, const yaml::Node& node,
                   const PathResolver& resolve_path) {
  if (depth == spec.nesting.size()) return scalar_value(spec, node, resolve_path);
  if (spec.nesting[depth] == OptionSpec::Nesting::Map) {
    Value::Map entries;
    for (const yaml::Entry& entry : node.as_map()) {
      refuse_blank(entry);
      entries.emplace_back(entry.name(), nested_value(spec, depth + 1, entry.value, resolve_path));
    }
    return entries;
  }
  Value::List items;
  for (const yaml::Node& item : node.is_scalar() || node.is_map() ? std::vector{node} : node.as_list())
    items.push_back(nested_value(spec, depth + 1, item, resolve_path));
  return items;
}

}  // namespace

Value option_value(const OptionSpec& spec, const yaml::Node& node, const PathResolver& resolve_path) {
  return node.is_null() ? default_value(spec) : nested_value(spec, 0, node, resolve_path);
}

bool takes_text(const OptionSpec& spec) {
  return spec.scalar == Scalar::Path || (spec.scalar == Scalar::String && spec.words.empty());
}

void refuse_blank(const yaml::Entry& entry) {
  if (!entry.value.is_blank()) return;
  throw entry.value.error(
      fmt::format("{} is empty; give it a value, or null for the default", printable(entry.name())));
}

Value default_value(const OptionSpec& spec) {
  Value value = spec.fallback;
  if (spec.scalar == Scalar::Size && value.kind() == Value::Kind::String) {
    if (const auto size = ByteSize::parse(value.as_string())) value = size->bytes;
  }
  const bool lone_item = !spec.nesting.empty() && spec.nesting[0] == OptionSpec::Nesting::List && !value.is_null() &&
                         value.kind() != Value::Kind::List;
  return lone_item ? Value(Value::List(1, value)) : value;
}

std::string describe_type(const OptionSpec& spec) {
  constexpr std::array scalars{"true or false", "integer", "number", "text", "path", "size"};
  std::string text;
  for (const OptionSpec::Nesting nesting : spec.nesting)
    text += nesting == OptionSpec::Nesting::List ? "list of " : "map of ";
  if (spec.scalar == Scalar::String && !spec.words.empty())
    return fmt::format("{}one of {}", text, fmt::join(spec.words, ", "));
  text += scalars[static_cast<std::size_t>(spec.scalar)];
  for (const std::string& word : spec.words) text += " or " + word;
  return text;
}

}  // namespace tflpipe
