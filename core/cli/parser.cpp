#include "cli/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "tflpipe/error.h"

namespace tflpipe::cli {
namespace {

using Count = Parameter::Count;

std::string last_name(const Parameter& parameter) { return parameter.name.substr(parameter.name.rfind(',') + 1); }

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  const bool is_option = parameter.name.starts_with('-');
  if (is_option && parameter.value.empty()) return app.add_flag(parameter.name, parameter.help);
  CLI::Option* option = app.add_option(parameter.name, parameter.help)->type_name(parameter.value);
  if (parameter.count == Count::Any || parameter.count == Count::AtLeastOne) {
    // A repeated option takes one value each time, so that it does not swallow the inputs after it.
    option->take_all();
    if (!is_option) option->expected(1, -1)->allow_extra_args();
  }
  if (!parameter.choices.empty()) option->check(CLI::IsMember(parameter.choices).description(""));
  return option->required(parameter.count == Count::Required || parameter.count == Count::AtLeastOne);
}

void refuse_extra_words(const Command& command, const std::vector<std::string>& extra) {
  std::vector<std::string> names;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.name.starts_with('-')) names.push_back(last_name(parameter));
  }
  for (const std::string& word : extra) {
    if (word == "--") continue;
    if (!word.starts_with('-'))
      throw UsageError(command.name + " has no use for the argument '" + printable(word) + "'");
    throw UsageError(command.name + " has no option " + printable(word) +
                     did_you_mean(word.substr(0, word.find('=')), names));
  }
}

}  // namespace

int parse_and_run(const Command& command, std::span<char*> words) {
  CLI::App app(command.summary, "tflpipe " + command.name);
  app.allow_extras();
  std::vector<CLI::Option*> options;
  options.reserve(command.parameters.size());
  for (const Parameter& parameter : command.parameters) options.push_back(declare(app, parameter));
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    throw UsageError(printable(error.what()) + "; see `tflpipe " + command.name + " --help`");
  }
  refuse_extra_words(command, app.remaining());

  std::map<std::string, std::vector<std::string>> given;
  for (std::size_t index = 0; index < options.size(); ++index) {
    if (options[index]->count() > 0) given[last_name(command.parameters[index])] = options[index]->results();
  }
  return command.run(Arguments(std::move(given)));
}

}  // namespace tflpipe::cli
