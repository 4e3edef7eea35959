#include "pipeline/params.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/option_values.h"
#include "support/yaml/parse.h"

namespace tflpipe {
namespace {

// Each level of includes could multiply a value, so its size is bounded where it is made.
std::size_t weight(const yaml::Node& node) {
  std::size_t total = node.is_scalar() ? node.as_string().size() + 1 : 1;
  if (node.is_list()) {
    for (const yaml::Node& item : node.as_list()) total += weight(item);
  } else if (node.is_map()) {
    for (const yaml::Entry& entry : node.as_map()) total += weight(entry.value);
  }
  return total;
}

void limit_weight(std::size_t total, const yaml::Node& node) {
  if (total > yaml::max_bytes) throw node.error("with its params filled in, this value is over 1 MiB");
}

}  // namespace

Params::Params(const yaml::Node* declared, const std::vector<yaml::Entry>& given, const std::string& pipeline) {
  for (const yaml::Entry& param : declared == nullptr ? std::vector<yaml::Entry>{} : declared->as_map()) {
    if (!param.value.is_map() && !param.value.is_null()) {
      throw param.value.error(
          fmt::format("a param is declared as a map; write {{default: {}}}", printable(param.value.to_flow())));
    }
    param.value.check_keys("a param", {"default", "help"});
    if (const yaml::Node* help = param.value.find("help")) help->as_string();
    names_.push_back(param.name());
    const yaml::Node* fallback = param.value.find("default");
    const auto setting = std::ranges::find(given.rbegin(), given.rend(), param.name(), &yaml::Entry::name);
    const bool is_given = setting != given.rend() && !setting->value.is_null();
    // A switch takes only true or false, since `when:` would take a misspelt one for true.
    if (fallback != nullptr && fallback->try_bool()) switches_.insert(param.name());
    if (is_given && is_switch(param.name())) setting->value.as_bool();
    if (!is_given && fallback == nullptr) missing_.push_back(param);
    values_[param.name()] = is_given                                      ? setting->value
                            : fallback != nullptr && !fallback->is_null() ? *fallback
                                                                          : yaml::Node::null(param.key.position());
  }
  for (const yaml::Entry& setting : given) {
    refuse_blank(setting);
    if (values_.contains(setting.name())) continue;
    std::string hint = did_you_mean(setting.name(), names_);
    if (hint.empty())
      hint = names_.empty() ? "; it has none" : printable(fmt::format("; it has {}", fmt::join(names_, ", ")));
    throw setting.key.error(
        fmt::format("{} has no param '{}'{}", printable(pipeline), printable(setting.name()), hint));
  }
}

const yaml::Node& Params::value_of(const std::string& name, const yaml::Node& reference) const {
  const auto found = values_.find(name);
  if (found != values_.end()) return found->second;
  const std::string hint = did_you_mean(name, names_);
  throw reference.error(
      fmt::format("there is no param '{}'{}", printable(name), hint.empty() ? "; declare it under params" : hint));
}

yaml::Node Params::substitute_text(const yaml::Node& node) const {
  const std::string& text = node.as_string();
  std::string result;
  yaml::Position position = node.position();
  std::size_t done = 0;
  for (std::size_t start = text.find("${"); start != std::string::npos; start = text.find("${", done)) {
    const std::size_t end = text.find('}', start);
    if (end == std::string::npos) throw node.error("a reference that starts with ${ must end with }");
    const yaml::Node& value = value_of(text.substr(start + 2, end - start - 2), node);
    if (start == 0 && end + 1 == text.size()) return value;
    if (value.is_null()) return value;
    // A path that starts with a param is relative to where that param was given.
    if (start == 0) position = value.position();
    result += text.substr(done, start - done) + value.literally().as_string();
    limit_weight(result.size(), node);
    done = end + 1;
  }
  return done == 0 ? node : yaml::Node::scalar(result + text.substr(done), node.is_quoted(), position);
}

yaml::Node Params::substitute(const yaml::Node& node) const {
  if (node.is_null()) return node;
  if (node.is_scalar()) return substitute_text(node);
  std::size_t total = 0;
  if (node.is_list()) {
    std::vector<yaml::Node> items;
    for (const yaml::Node& item : node.as_list())
      limit_weight(total += weight(items.emplace_back(substitute(item))), node);
    return yaml::Node::list(std::move(items), node.position());
  }
  std::vector<yaml::Entry> entries;
  for (const yaml::Entry& entry : node.as_map()) {
    entries.push_back({substitute_text(entry.key).literally(), substitute(entry.value)});
    limit_weight(total += weight(entries.back().value), node);
  }
  return yaml::Node::map(std::move(entries), node.position());
}

}  // namespace tflpipe
