#include "pipeline/setting.h"

#include <fmt/core.h>

#include <boost/algorithm/string/trim.hpp>

#include "support/yaml/parse.h"

namespace tflpipe {
namespace {

using yaml::Node;

// Whether the node accounts for the whole text, which it does not in `[v2] #1.npy` or `#1.npy`.
bool is_whole(const Node& node, const std::string& text) {
  if (node.is_null()) return text == "null" || text == "Null" || text == "NULL" || text == "~";
  if (node.is_list()) return text.ends_with(']') || text.starts_with("- ");
  return !node.is_quoted() || ((text.front() == '"' || text.front() == '\'') && text.back() == text.front());
}

}  // namespace

Node setting_value(const std::string& name, const std::string& text) {
  const std::string source = "--set " + name;
  Node as_typed = Node::scalar(text, false, {std::make_shared<std::string>(source)});
  const std::string trimmed = boost::trim_copy(text);
  if (trimmed.empty()) {
    throw as_typed.error(
        fmt::format("the value is empty (an unset variable?); give one, or {}=null for the default", printable(name)));
  }
  try {
    const Node node = yaml::parse(text, source);
    if (!is_whole(node, trimmed)) return as_typed;
    return node.is_null() || node.is_quoted() ? node : node.typed_as(text);
  } catch (const UsageError&) {
    return as_typed;
  }
}

}  // namespace tflpipe
