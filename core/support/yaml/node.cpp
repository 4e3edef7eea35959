#include "support/yaml/node.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <limits>

namespace tflpipe::yaml {
namespace {

template <class Number, class... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += {'\\', letter};
    else if (static_cast<unsigned char>(letter) < ' ') result += fmt::format("\\x{:02x}", static_cast<int>(letter));
    else result += letter;
  }
  return result + '"';
}

}  // namespace

std::string to_string(const Position& position) {
  const std::string source = position.source ? *position.source : "";
  // A flag's value is one short line.
  return position.line == 0 || source.starts_with("--")
             ? source
             : fmt::format("{}:{}:{}", source, position.line, position.column);
}

Node::Node(Kind kind, Position position) : kind_(kind), position_(std::move(position)) {}

Node Node::null(Position position) { return {Kind::Null, std::move(position)}; }

Node Node::blank(Position position) {
  Node node(Kind::Null, std::move(position));
  node.blank_ = true;
  return node;
}

Node Node::scalar(std::string text, bool quoted, Position position) {
  Node node(Kind::Scalar, std::move(position));
  node.text_ = std::move(text);
  node.quoted_ = quoted;
  return node;
}

Node Node::list(std::vector<Node> items, Position position) {
  Node node(Kind::List, std::move(position));
  node.items_ = std::move(items);
  return node;
}

Node Node::map(std::vector<Entry> entries, Position position) {
  Node node(Kind::Map, std::move(position));
  node.entries_ = std::move(entries);
  return node;
}

Node Node::typed_as(std::string text) const {
  Node node = *this;
  node.typed_ = std::make_shared<const std::string>(std::move(text));
  return node;
}

Node Node::literally() const { return typed_ ? scalar(*typed_, false, position_) : *this; }

std::optional<bool> Node::try_bool() const {
  if (!is_plain()) return std::nullopt;
  const std::string word = boost::to_lower_copy(text_);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::optional<std::int64_t> Node::try_int() const {
  if (!is_plain()) return std::nullopt;
  const int base = text_.starts_with("0x") ? 16 : text_.starts_with("0o") ? 8 : 10;
  if (base == 10) return parse_whole<std::int64_t>(without_plus(text_));
  return text_[2] == '-' ? std::nullopt : parse_whole<std::int64_t>(std::string_view(text_).substr(2), base);
}

std::optional<double> Node::try_real() const {
  if (!is_plain()) return std::nullopt;
  if (const auto integer = try_int()) return static_cast<double>(*integer);
  const std::string number = boost::to_lower_copy(std::string(without_plus(text_)));
  if (number == ".inf") return std::numeric_limits<double>::infinity();
  if (number == "-.inf") return -std::numeric_limits<double>::infinity();
  // from_chars also reads the words "inf" and "nan", which are text in YAML.
  return number.find('n') == std::string::npos ? parse_whole<double>(number) : std::nullopt;
}

const std::string& Node::as_string() const {
  if (!is_scalar()) refuse("text");
  return text_;
}

bool Node::as_bool() const {
  if (const auto value = try_bool()) return *value;
  refuse("true or false");
}

std::int64_t Node::as_int() const {
  if (const auto value = try_int()) return *value;
  refuse("a whole number");
}

double Node::as_real() const {
  if (const auto value = try_real()) return *value;
  refuse("a number");
}

const std::vector<Node>& Node::as_list() const {
  if (!is_list() && !is_null()) refuse("a list");
  return items_;
}

const std::vector<Entry>& Node::as_map() const {
  if (!is_map() && !is_null()) refuse("a map of 'key: value' lines");
  return entries_;
}

const Node* Node::find(std::string_view key) const {
  for (const Entry& entry : as_map()) {
    if (entry.name() == key) return &entry.value;
  }
  return nullptr;
}

const Node& Node::at(std::string_view key) const {
  const Node* value = find(key);
  if (value == nullptr) throw error(fmt::format("the key '{}' is missing", key));
  return *value;
}

void Node::check_keys(std::string_view owner, const std::vector<std::string>& allowed) const {
  for (const Entry& entry : as_map()) {
    if (std::find(allowed.begin(), allowed.end(), entry.name()) != allowed.end()) continue;
    std::string advice = did_you_mean(entry.name(), allowed);
    if (advice.empty()) {
      for (const std::string& key : allowed) advice += (advice.empty() ? "; its keys are " : ", ") + key;
    }
    throw entry.key.error(fmt::format("{} has no key '{}'{}", owner, printable(entry.name()), advice));
  }
}

UsageError Node::error(std::string_view message) const {
  const std::string place = to_string(position_);
  return UsageError(fmt::format("{}{}{}", place, place.empty() ? "" : ": ", message));
}

void Node::refuse(std::string_view expected) const {
  throw error(fmt::format("expected {}, not {}{}", expected, quoted_ ? "the quoted text " : "", describe()));
}

std::string Node::describe() const {
  constexpr std::size_t longest = 60;
  if (is_scalar())
    return fmt::format("'{}{}'", printable(text_.substr(0, longest)), text_.size() > longest ? "..." : "");
  return is_null() ? "nothing" : is_list() ? "a list" : "a map";
}

std::string Node::to_flow() const {
  if (is_null()) return blank_ ? "" : "null";
  if (is_scalar()) return try_bool().has_value() || try_real().has_value() ? text_ : in_quotes(text_);
  std::string inner;
  for (const Node& item : items_) inner += (inner.empty() ? "" : ", ") + item.to_flow();
  for (const Entry& entry : entries_)
    inner += (inner.empty() ? "" : ", ") + entry.key.to_flow() + ": " + entry.value.to_flow();
  return is_list() ? '[' + inner + ']' : '{' + inner + '}';
}

}  // namespace tflpipe::yaml
