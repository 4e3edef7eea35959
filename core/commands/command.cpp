#include "commands/command.h"

#include <fmt/core.h>

#include <charconv>

#include "tflpipe/error.h"

namespace tflpipe::commands {

using Count = Parameter::Count;

std::vector<std::string> Arguments::all(const std::string& key) const {
  return has(key) ? given_.at(key) : std::vector<std::string>{};
}

std::string Arguments::get(const std::string& key, const std::string& fallback) const {
  return has(key) ? given_.at(key).back() : fallback;
}

int Arguments::positive_number(const std::string& key, int fallback) const {
  if (!has(key)) return fallback;
  const std::string text = get(key);
  int number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ptr != text.data() + text.size() || number < 1) {
    throw UsageError(fmt::format("{} takes a whole number above zero, not '{}'", key, printable(text)));
  }
  return number;
}

Parameter set_parameter() {
  return {"--set", "NAME=VALUE",
          "Set a param of the pipeline, or with PASS.OPTION=VALUE an option of a pass; lists and maps are YAML",
          Count::Any};
}

Parameter plugin_path_parameter() {
  return {"--plugin-path", "PATH", "Also load this plugin, or those in this folder", Count::Any};
}

Parameter verify_parameter() {
  const std::vector<std::string> ways{"builtin", "litert", "off"};
  return {"--verify", "HOW", "How to check the result: builtin (the default), litert or off", Count::Optional, ways};
}

}  // namespace tflpipe::commands
