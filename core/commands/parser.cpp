#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "commands/command.h"
#include "commands/standard_streams.h"
#include "tflpipe/error.h"

namespace tflpipe::commands {
namespace {

using Count = Parameter::Count;

constexpr std::size_t name_width = 24;
constexpr std::size_t help_width = 80 - name_width;

// CLI11 indents the lines of a help text, but does not break them.
std::string wrapped(std::string text) {
  for (std::size_t start = 0; text.size() - start > help_width; ++start) {
    start = text.rfind(' ', start + help_width);
    text.at(start) = '\n';
  }
  return text;
}

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  const bool is_option = parameter.name.starts_with('-');
  const std::string help = wrapped(parameter.help);
  if (is_option && parameter.value.empty()) return app.add_flag(parameter.name, help)->disable_flag_override();
  CLI::Option* option = app.add_option(parameter.name, help)->option_text(is_option ? parameter.value : " ");
  if (parameter.count == Count::Any || parameter.count == Count::AtLeastOne) {
    // A repeated option takes one value each time, so that it does not swallow the inputs after it.
    option->take_all();
    if (!is_option) option->expected(1, -1)->allow_extra_args();
  }
  if (!parameter.choices.empty()) option->check(CLI::IsMember(parameter.choices));
  return option->required(parameter.count == Count::Required || parameter.count == Count::AtLeastOne);
}

std::string examples_text(const Command& command) {
  std::string text;
  for (const std::string& example : command.examples) text += "\n  tflpipe " + command.name + " " + example;
  return text.empty() ? text : "Examples:" + text;
}

std::string see_help(const Command& command) { return "; see `tflpipe " + command.name + " --help`"; }

std::string advice_on_option(const Command& command, const std::string& typed) {
  std::vector<std::string> options;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.name.starts_with('-')) options.push_back(parameter.key());
  }

  if (!typed.starts_with("--")) return see_help(command);
  for (const std::string& option : options) {
    if (option.starts_with(typed)) return "; did you mean '" + option + "'?";
  }
  if (std::string hint = did_you_mean(typed, options); !hint.empty()) return hint;
  const bool takes_params = std::ranges::count(options, "--set") > 0;
  return (takes_params ? "; a pipeline's params are given as --set NAME=VALUE" : "") + see_help(command);
}

// CLI11 splits a word such as [a,b] into a list, unless something follows that no real word can hold.
std::string shielded(const std::string& word) { return word.ends_with(']') ? word + '\0' : word; }

std::vector<std::string> unshielded(std::vector<std::string> words) {
  for (std::string& word : words) std::erase(word, '\0');
  return words;
}

UsageError empty_value(const std::string& key) {
  return UsageError(printable(key) + " is empty (an unset variable?); give it a value");
}

// In reverse, as CLI11 takes them.
std::vector<std::string> words_to_parse(std::span<char*> words) {
  std::vector<std::string> result;
  bool may_be_option = true;
  for (const std::string word : words) {
    may_be_option = may_be_option && word != "--";
    // CLI11 would take the next word for the value.
    if (may_be_option && word.starts_with("--") && word.find('=') + 1 == word.size())
      throw empty_value(word.substr(0, word.size() - 1));
    result.push_back(shielded(word));
  }
  std::ranges::reverse(result);
  return result;
}

// An unset variable leaves an empty word if it is quoted, and else lets the next option pass for the value.
void refuse_missing_values(const Parameter& parameter, const std::vector<std::string>& values, const CLI::App& app) {
  for (const std::string& value : values) {
    const bool is_next_option = !parameter.value.empty() && value.starts_with('-') &&
                                app.get_option_no_throw(value.substr(0, value.find('='))) != nullptr;
    if (value.empty() || is_next_option) throw empty_value(parameter.key());
  }
}

void refuse_extra_words(const Command& command, const std::vector<std::string>& extra) {
  for (const std::string& word : extra) {
    if (word == "--") continue;
    if (!word.starts_with('-'))
      throw UsageError(command.name + " has no use for the argument '" + printable(word) + "'" + see_help(command));
    throw UsageError(command.name + " has no option " + printable(word) +
                     advice_on_option(command, word.substr(0, word.find('='))));
  }
}

}  // namespace

int parse_and_run(const Command& command, std::span<char*> words) {
  reserve_standard_streams();
  CLI::App app(command.summary, "tflpipe " + command.name);
  app.allow_extras()->footer(examples_text(command));
  app.get_formatter()->column_width(name_width);
  app.get_formatter()->label("Positionals", "Arguments");
  std::vector<CLI::Option*> options;
  options.reserve(command.parameters.size());
  for (const Parameter& parameter : command.parameters) options.push_back(declare(app, parameter));
  try {
    app.parse(words_to_parse(words));
  } catch (const CLI::CallForHelp& help) {
    app.exit(help);
    flush_standard_output();
    return 0;
  } catch (const CLI::ParseError& error) {
    throw UsageError(printable(error.what()) + see_help(command));
  }

  std::map<std::string, std::vector<std::string>> given;
  for (std::size_t index = 0; index < options.size(); ++index) {
    if (options[index]->count() == 0) continue;
    const Parameter& parameter = command.parameters[index];
    given[parameter.key()] = unshielded(options[index]->results());
    refuse_missing_values(parameter, given[parameter.key()], app);
  }
  refuse_extra_words(command, unshielded(app.remaining()));
  const int status = command.run(Arguments(std::move(given)));
  flush_standard_output();
  return status;
}

}  // namespace tflpipe::commands
