#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe::cli {

/// One thing that a command takes. Parsing, help, the man page and shell completion are made from these.
struct Parameter {
  enum class Count : std::uint8_t { Optional, Required, Any, AtLeastOne };

  /// `MODEL` for a positional one; `--json` or `-o,--output` for an option.
  std::string name;
  /// The placeholder for an option's value, such as `DIR`; empty for a flag or a positional parameter.
  std::string value;
  std::string help;
  Count count = Count::Optional;
  std::vector<std::string> choices{};
};

/// What the user gave, by each parameter's last name: `MODEL`, `--output`.
class Arguments {
 public:
  explicit Arguments(std::map<std::string, std::vector<std::string>> given) : given_(std::move(given)) {}

  bool has(const std::string& name) const { return given_.contains(name); }
  std::vector<std::string> all(const std::string& name) const;
  std::string get(const std::string& name, const std::string& fallback = {}) const;
  /// Throws UsageError unless the value is a whole number above zero.
  int positive_number(const std::string& name, int fallback) const;

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  /// Returns the exit status. Errors are thrown, and printed by the caller.
  std::function<int(const Arguments&)> run;
};

Parameter plugin_path_parameter();
/// Loads a model, with the custom operators of the shipped plugins and of those on `--plugin-path`.
Model load_with_plugins(const std::string& path, const Arguments& arguments);

Command diff_command();
Command eval_command();
Command inspect_command();
Command new_plugin_command();
Command passes_command();
Command pipelines_command();
Command report_command();
Command run_command();
Command test_command();
Command validate_command();

}  // namespace tflpipe::cli
