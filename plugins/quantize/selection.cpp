#include "selection.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "tflpipe/error.h"

namespace tflpipe::quantizer {
namespace {

bool matches(Op op, const std::string& pattern) {
  if (parse_op_code(pattern) == op.code() || op.kind() == pattern) return true;
  for (const Tensor result : op.outputs()) {
    if (result.name() == pattern || fnmatch(pattern.c_str(), result.name().c_str(), 0) == 0) return true;
  }
  return false;
}

OpSet matching_ops(const std::vector<Op>& ops, const std::vector<std::string>& patterns, std::string_view option) {
  OpSet matching;
  for (const std::string& pattern : patterns) {
    bool is_known = parse_op_code(pattern).has_value();
    for (const Op op : ops) {
      if (!matches(op, pattern)) continue;
      matching.insert(op);
      is_known = true;
    }
    if (is_known) continue;
    std::vector<std::string> names;
    for (const Op op : ops) {
      names.push_back(op.kind());
      for (const Tensor result : op.outputs()) names.push_back(result.name());
    }
    throw UsageError(fmt::format("{}: '{}' is neither a type of operator nor the name of a result{}", option,
                                 printable(pattern), did_you_mean(pattern, names)));
  }
  return matching;
}

}  // namespace

OpSet excluded_ops(const Model& model, const Settings& settings) {
  const std::vector<Op> ops = all_ops(model);
  const OpSet included = matching_ops(ops, settings.include, "include");
  OpSet excluded = matching_ops(ops, settings.exclude, "exclude");
  for (const Op op : ops) {
    if (!settings.include.empty() && !included.contains(op)) excluded.insert(op);
  }
  return excluded;
}

}  // namespace tflpipe::quantizer
