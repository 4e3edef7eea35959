#include "selection.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "tflpipe/error.h"

namespace tflpipe::quantizer {
namespace {

std::vector<std::string> names_of_results(const PassContext& context, Op op) {
  std::vector names{context.users_name_of(op)};
  for (const Tensor result : op.outputs()) names.push_back(result.name());
  return names;
}

bool matches(const PassContext& context, Op op, const std::string& pattern) {
  if (parse_op_code(pattern) == op.code() || op.kind() == pattern) return true;
  for (const std::string& name : names_of_results(context, op)) {
    if (name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0) return true;
  }
  return false;
}

OpSet matching_ops(const PassContext& context, const std::vector<std::string>& patterns, std::string_view option) {
  const std::vector<Op> ops = all_ops(context.model());
  OpSet matching;
  for (const std::string& pattern : patterns) {
    bool is_known = parse_op_code(pattern).has_value();
    for (const Op op : ops) {
      if (!matches(context, op, pattern)) continue;
      matching.insert(op);
      is_known = true;
    }
    if (is_known) continue;
    std::vector<std::string> names;
    for (const Op op : ops) {
      names.push_back(op.kind());
      for (const std::string& name : names_of_results(context, op)) names.push_back(name);
    }
    throw UsageError(fmt::format("{}: '{}' is neither a type of operator nor the name of a result{}", option,
                                 printable(pattern), did_you_mean(pattern, names)));
  }
  return matching;
}

}  // namespace

OpSet excluded_ops(const PassContext& context, const Settings& settings) {
  const OpSet included = matching_ops(context, settings.include, "include");
  OpSet excluded = matching_ops(context, settings.exclude, "exclude");
  for (const Op op : all_ops(context.model())) {
    if (!settings.include.empty() && !included.contains(op)) excluded.insert(op);
  }
  return excluded;
}

}  // namespace tflpipe::quantizer
