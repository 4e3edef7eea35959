#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "commands/command.h"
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
  if (is_option && parameter.value.empty()) return app.add_flag(parameter.name, help);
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
  CLI::App app(command.summary, "tflpipe " + command.name);
  app.allow_extras()->footer(examples_text(command));
  app.get_formatter()->column_width(name_width);
  app.get_formatter()->label("Positionals", "Arguments");
  std::vector<CLI::Option*> options;
  options.reserve(command.parameters.size());
  for (const Parameter& parameter : command.parameters) options.push_back(declare(app, parameter));
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    throw UsageError(printable(error.what()) + see_help(command));
  }
  refuse_extra_words(command, app.remaining());

  std::map<std::string, std::vector<std::string>> given;
  for (std::size_t index = 0; index < options.size(); ++index) {
    if (options[index]->count() > 0) given[command.parameters[index].key()] = options[index]->results();
  }
  return command.run(Arguments(std::move(given)));
}

}  // namespace tflpipe::commands
