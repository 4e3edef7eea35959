#include "cli/command.h"

#include <fmt/core.h>

#include <charconv>

#include "pipeline/pass_library.h"
#include "tflpipe/format.h"

namespace tflpipe::cli {

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? given_.at(name) : std::vector<std::string>{};
}

std::string Arguments::get(const std::string& name, const std::string& fallback) const {
  return has(name) ? given_.at(name).back() : fallback;
}

int Arguments::positive_number(const std::string& name, int fallback) const {
  if (!has(name)) return fallback;
  const std::string text = get(name);
  int number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ptr != text.data() + text.size() || number < 1) {
    throw UsageError(fmt::format("{} takes a whole number above zero, not '{}'", name, printable(text)));
  }
  return number;
}

Parameter plugin_path_parameter() {
  return {"--plugin-path", "DIR", "Also load the plugins in this folder", Parameter::Count::Any};
}

Model load_with_plugins(const std::string& path, const Arguments& arguments) {
  const PassLibrary library(arguments.all("--plugin-path"));
  Model model = load_model(path);
  library.define_operators(model);
  return model;
}

}  // namespace tflpipe::cli
