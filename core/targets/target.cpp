#include "targets/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "support/yaml/parse.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"
#include "tflpipe/installation.h"

namespace tflpipe::targets {
namespace {

namespace fs = std::filesystem;
using yaml::Node;

constexpr int longest_chain_of_profiles = 16;

fs::path shipped_folder() { return fs::path(data_folder()) / "targets"; }

/// The word's place in `words`.
std::size_t read_word(const Node& node, const std::vector<std::string_view>& words) {
  const auto found = std::ranges::find(words, node.as_string());
  if (found != words.end()) return found - words.begin();
  throw node.error(fmt::format("expected one of {}, not {}", fmt::join(words, ", "), node.describe()));
}

Feature read_feature(const Node& node) {
  std::vector<std::string_view> names;
  std::ranges::transform(all_features(), std::back_inserter(names), &Feature::name);
  return all_features()[read_word(node, names)];
}

DType read_dtype(const Node& node) {
  const std::optional<DType> dtype = parse_dtype(node.as_string());
  if (!dtype) throw node.error("there is no type " + node.describe());
  return *dtype;
}

int read_count(const Node& node) {
  if (node.as_int() < 0 || node.as_int() > 1'000'000) throw node.error("expected a number from 0 to 1000000");
  return static_cast<int>(node.as_int());
}

placement::Kernels read_library(const Node& node) {
  std::vector<std::string_view> names;
  for (const placement::Kernels library : libraries_in(placement::Kernels::All)) names.push_back(to_string(library));
  return static_cast<placement::Kernels>(read_word(node, names));
}

/// Replaces `items`, if `node` has the key.
template <class Item, class Read>
void read_list(const Node& node, std::string_view key, std::vector<Item>& items, const Read& read_item) {
  const Node* list = node.find(key);
  if (list == nullptr) return;
  items.clear();
  for (const Node& item : list->as_list()) items.push_back(read_item(item));
}

TypePattern read_pattern(const Node& node) {
  std::string_view text = node.as_string();
  const auto dtype_named = [&](std::string_view name) {
    const std::optional<DType> dtype = parse_dtype(name);
    if (!dtype && name != "any") throw node.error(fmt::format("there is no type '{}'", printable(name)));
    return dtype;
  };
  const auto take_suffix = [&](char mark) -> std::optional<DType> {
    const std::size_t place = text.find(mark);
    if (place == std::string_view::npos) return std::nullopt;
    const std::string_view name = text.substr(place + 1);
    text = text.substr(0, place);
    return dtype_named(name);
  };
  TypePattern pattern{.takes_any_output = text.ends_with(">any")};
  pattern.output = take_suffix('>');
  pattern.weights = take_suffix('*');
  pattern.activations = dtype_named(text);
  return pattern;
}

OptionLimit read_option_limit(const yaml::Entry& entry) {
  OptionLimit limit{entry.name()};
  if (entry.value.is_map()) {
    entry.value.check_keys("an option's range", {"min", "max"});
    if (const Node* min = entry.value.find("min")) limit.min = min->as_real();
    if (const Node* max = entry.value.find("max")) limit.max = max->as_real();
  } else if (entry.value.is_list()) {
    for (const Node& value : entry.value.as_list()) limit.values.push_back(value.as_string());
  } else {
    limit.values.push_back(entry.value.as_string());
  }
  return limit;
}

SlowForm read_slow_form(const Node& node) {
  node.check_keys("a slow form", {"for", "with"});
  SlowForm form;
  read_list(node, "for", form.for_types, read_pattern);
  read_list(node, "with", form.with, read_feature);
  return form;
}

Limits read_further_limits(const Node& node);

/// `limits`, with each key that `node` gives replaced. `keys` are those that it may have besides.
Limits read_limits(const Node& node, Limits limits, std::vector<std::string> keys = {"also", "slow"}) {
  keys.insert(keys.end(), {"types", "input_types", "constant_inputs", "required_inputs", "absent_inputs", "options",
                           "without", "min_rank", "max_rank", "min_result_rank", "max_result_rank", "max_inputs",
                           "max_outputs", "max_kernel", "max_version"});
  node.check_keys("an operator", keys);
  read_list(node, "types", limits.types, read_pattern);
  read_list(node, "constant_inputs", limits.constant_inputs, read_count);
  read_list(node, "required_inputs", limits.required_inputs, read_count);
  read_list(node, "absent_inputs", limits.absent_inputs, read_count);
  read_list(node, "without", limits.without, read_feature);
  read_list(node, "also", limits.also, read_further_limits);
  read_list(node, "slow", limits.slow, read_slow_form);
  if (const Node* inputs = node.find("input_types")) {
    limits.input_types.clear();
    for (const yaml::Entry& entry : inputs->as_map()) {
      read_list(*inputs, entry.name(), limits.input_types[read_count(entry.key)], read_dtype);
    }
  }
  for (const auto& [key, bound] : {std::pair{"min_rank", &limits.min_rank},
                                   {"max_rank", &limits.max_rank},
                                   {"min_result_rank", &limits.min_result_rank},
                                   {"max_result_rank", &limits.max_result_rank},
                                   {"max_inputs", &limits.max_inputs},
                                   {"max_outputs", &limits.max_outputs},
                                   {"max_kernel", &limits.max_kernel},
                                   {"max_version", &limits.max_version}}) {
    if (const Node* given = node.find(key)) *bound = read_count(*given);
  }
  if (limits.max_inputs == 0) throw node.error("max_inputs must be at least 1");
  if (const Node* options = node.find("options")) {
    for (const yaml::Entry& entry : options->as_map()) {
      std::erase_if(limits.options, [&](const OptionLimit& limit) { return limit.name == entry.name(); });
      limits.options.push_back(read_option_limit(entry));
    }
  }
  return limits;
}

Limits read_further_limits(const Node& node) {
  Limits further = read_limits(node, {}, {"for", "kernels"});
  read_list(node, "for", further.for_types, read_pattern);
  read_list(node, "kernels", further.kernels, read_library);
  return further;
}

/// A misspelt option would limit nothing.
void check_option_names(OpCode code, const Node& limits) {
  if (const Node* also = limits.find("also")) {
    for (const Node& further : also->as_list()) check_option_names(code, further);
  }
  const Node* options = limits.find("options");
  if (options == nullptr) return;
  const Model scratch;
  const Value known = all_options(scratch.main().add_op(code, {}, {}));
  std::vector<std::string> names;
  if (!known.is_null()) {
    for (const auto& entry : known.as_map()) names.push_back(entry.first);
  }
  options->check_keys(to_string(code), names);
}

std::string operator_key(const yaml::Entry& entry) {
  if (entry.name() == "*" || entry.name().starts_with("CUSTOM:")) return entry.name();
  if (const std::optional<OpCode> code = parse_op_code(entry.name())) {
    if (entry.value.is_map()) check_option_names(*code, entry.value);
    return std::string(to_string(*code));
  }
  std::vector<std::string> names;
  for (int code = 0; parse_op_code(to_string(static_cast<OpCode>(code))); ++code) {
    names.emplace_back(to_string(static_cast<OpCode>(code)));
  }
  throw entry.key.error(
      fmt::format("there is no operator '{}'{}", printable(entry.name()), did_you_mean(entry.name(), names)));
}

fs::path find_profile(const std::string& name_or_path, const fs::path& folder) {
  const std::vector<std::string> shipped = shipped_targets();
  if (std::ranges::count(shipped, name_or_path) > 0) return shipped_folder() / (name_or_path + ".yaml");
  if (std::error_code error; fs::exists(folder / name_or_path, error)) return folder / name_or_path;
  throw UsageError(fmt::format("'{}' is neither a file nor a shipped target ({}){}", printable(name_or_path),
                               fmt::join(shipped, ", "), did_you_mean(name_or_path, shipped)));
}

Target read_profile(const fs::path& path, int depth) {
  const Node root = yaml::parse_file(path.string());
  root.check_keys("a target",
                  {"description", "extends", "delegate", "sparse_weights", "unpacks_weights", "dynamic_shapes",
                   "plans_main_graph_only", "refused_types", "release", "defaults", "operators"});
  Target target;
  if (const Node* base = root.find("extends")) {
    if (depth == longest_chain_of_profiles) throw base->error("the profiles extend each other in a circle");
    target = read_profile(find_profile(base->as_string(), path.parent_path()), depth + 1);
  }
  target.name = printable(path.stem().string());
  if (const Node* node = root.find("description")) target.description = node->as_string();
  if (const Node* node = root.find("delegate")) target.is_delegate = node->as_bool();
  if (const Node* node = root.find("sparse_weights")) target.sparse_weights = node->as_bool();
  if (const Node* node = root.find("unpacks_weights")) target.unpacks_weights = node->as_bool();
  if (const Node* node = root.find("plans_main_graph_only")) target.plans_main_graph_only = node->as_bool();
  if (const Node* node = root.find("dynamic_shapes")) {
    target.dynamic_shapes = static_cast<DynamicShapes>(read_word(*node, {"allowed", "ignored", "refused"}));
  }
  if (const Node* node = root.find("refused_types")) {
    for (const Node& item : node->as_list()) target.refused_types.push_back(read_dtype(item));
  }
  if (const Node* node = root.find("release")) {
    target.release = parse_release(node->as_string());
    if (!target.release) throw node->error("expected a release such as 2.4");
  }
  const Limits defaults = root.find("defaults") != nullptr ? read_limits(root.at("defaults"), {}) : Limits{};
  if (const Node* operators = root.find("operators")) {
    for (const yaml::Entry& entry : operators->as_map()) {
      const std::string key = operator_key(entry);
      std::optional<Limits>& limits = target.operators[key];
      if (entry.value.try_bool() == false) limits.reset();
      else limits = read_limits(entry.value, limits.value_or(defaults));
    }
  }
  if (target.operators.empty()) throw root.error("a target needs operators");
  return target;
}

}  // namespace

std::string to_string(const TypePattern& pattern) {
  std::string text(pattern.activations ? to_string(*pattern.activations) : "any");
  if (pattern.weights) text += fmt::format("*{}", to_string(*pattern.weights));
  if (pattern.output) text += fmt::format(">{}", to_string(*pattern.output));
  return pattern.takes_any_output ? text + ">any" : text;
}

std::optional<Release> parse_release(std::string_view text) {
  Release release;
  for (const char *next = text.data(), *end = next + text.size();; ++next) {
    const auto parsed = std::from_chars(next, end, release.emplace_back());
    next = parsed.ptr;
    if (parsed.ec != std::errc() || release.size() > 3 || (next != end && *next != '.')) return std::nullopt;
    if (next == end) break;
  }
  release.resize(3);
  return release;
}

bool Target::has_kernel_libraries() const {
  const auto names_kernels = [](const Limits& further) { return !further.kernels.empty(); };
  return std::ranges::any_of(operators, [&](const auto& entry) {
    return entry.second && std::ranges::any_of(entry.second->also, names_kernels);
  });
}

const Limits* Target::limits_for(Op op) const {
  auto found = operators.find(op.is(OpCode::Custom) ? "CUSTOM:" + op.custom_name() : op.kind());
  if (found == operators.end() && !op.is(OpCode::Custom)) found = operators.find("*");
  return found == operators.end() || !found->second ? nullptr : &*found->second;
}

std::vector<std::string> shipped_targets() {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(shipped_folder(), error)) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

Target load_target(const std::string& name_or_path, const std::string& release) {
  Target target = read_profile(find_profile(name_or_path, {}), 0);
  if (release.empty()) return target;
  target.release = parse_release(release);
  if (!target.release) throw UsageError(fmt::format("expected a release such as 2.4, not '{}'", printable(release)));
  target.name += ' ' + release;
  return target;
}

}  // namespace tflpipe::targets
