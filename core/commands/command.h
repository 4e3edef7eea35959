#pragma once

// How tflpipe and its daemon declare a command. Parsing, help, the man page and shell completion follow from that.

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace tflpipe::commands {

/// One thing that a command takes.
struct Parameter {
  enum class Count : std::uint8_t { Optional, Required, Any, AtLeastOne };

  /// `MODEL` for a positional one; `--json` or `-o,--output` for an option.
  std::string name;
  /// The placeholder for an option's value, such as `DIR`; empty for a flag or a positional parameter.
  std::string value;
  std::string help;
  Count count = Count::Optional;
  std::vector<std::string> choices{};

  /// The last of its names, by which `Arguments` knows it.
  std::string key() const { return name.substr(name.rfind(',') + 1); }
};

/// What the user gave.
class Arguments {
 public:
  explicit Arguments(std::map<std::string, std::vector<std::string>> given) : given_(std::move(given)) {}

  bool has(const std::string& key) const { return given_.contains(key); }
  std::vector<std::string> all(const std::string& key) const;
  std::string get(const std::string& key, const std::string& fallback = {}) const;
  /// Throws UsageError unless the value is a whole number above zero.
  int positive_number(const std::string& key, int fallback) const;

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  /// Returns the exit status. Errors are thrown, and printed by the caller.
  std::function<int(const Arguments&)> run;
  /// Each is what follows `tflpipe NAME`.
  std::vector<std::string> examples{};
};

/// Parses the words after `tflpipe COMMAND` and runs the command, or prints its help. Throws UsageError, also
/// for an empty value, and FileError if what the command printed could not be written.
int parse_and_run(const Command& command, std::span<char*> words);

Parameter set_parameter();
Parameter plugin_path_parameter();
Parameter verify_parameter();

}  // namespace tflpipe::commands
