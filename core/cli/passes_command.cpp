#include <fmt/core.h>

#include <array>

#include "cli/advice.h"
#include "cli/command.h"
#include "pipeline/option_values.h"
#include "pipeline/pass_library.h"

namespace tflpipe::cli {
namespace {

std::string_view name_of(Fidelity fidelity) {
  constexpr std::array names{"exact", "close", "lossy", "reshapes-interface"};
  return names.at(static_cast<std::size_t>(fidelity));
}

std::string type_and_default(const OptionSpec& option) {
  if (option.required) return describe_type(option) + "; required";
  if (option.fallback.is_null()) return describe_type(option);
  const bool is_text = option.fallback.kind() == Value::Kind::String;
  return fmt::format("{}; default {}", describe_type(option),
                     is_text ? option.fallback.as_string() : to_json(option.fallback));
}

void print_details(const PassLibrary::Entry& entry) {
  const Pass& pass = entry.pass;
  fmt::print("{}: {}\nfidelity: {}\nplugin: {}\n", pass.name, pass.summary, name_of(pass.fidelity),
             printable(entry.plugin));
  if (!pass.options.empty()) fmt::print("\noptions:\n");
  for (const OptionSpec& option : pass.options)
    fmt::print("  {} ({})\n      {}\n", option.name, type_and_default(option), option.help);
  if (!pass.rewrites.empty()) fmt::print("\nrewrites:\n");
  for (const Rewrite& rewrite : pass.rewrites) fmt::print("  {:<32} {}\n", rewrite.name, rewrite.summary);
}

Value as_value(const Pass& pass) {
  Value::List options;
  for (const OptionSpec& option : pass.options) {
    options.emplace_back(Value::Map{{"name", option.name},
                                    {"type", describe_type(option)},
                                    {"required", option.required},
                                    {"default", option.fallback},
                                    {"help", option.help}});
  }
  Value::List rewrites;
  for (const Rewrite& rewrite : pass.rewrites)
    rewrites.emplace_back(Value::Map{{"name", rewrite.name}, {"summary", rewrite.summary}});
  return Value::Map{{"name", pass.name},
                    {"summary", pass.summary},
                    {"fidelity", name_of(pass.fidelity)},
                    {"options", options},
                    {"rewrites", rewrites}};
}

int list_passes(const Arguments& arguments) {
  const PassLibrary library(arguments.all("--plugin-path"));
  const std::string wanted = arguments.get("NAME");
  if (arguments.has("NAME") && library.find(wanted) == nullptr) {
    refuse_if_pipeline(wanted);
    throw UsageError(
        fmt::format("there is no pass '{}'{}", printable(wanted), did_you_mean(wanted, library.pass_names())));
  }
  for (const auto& [name, entry] : library.passes()) {
    if (arguments.has("NAME") && name != wanted) continue;
    if (arguments.has("--json")) fmt::print("{}\n", to_json(as_value(entry.pass)));
    else if (arguments.has("NAME")) print_details(entry);
    else fmt::print("{:<22} {}\n", name, entry.pass.summary);
  }
  return 0;
}

}  // namespace

Command passes_command() {
  return {"passes",
          "List the passes, or show one's options",
          {{"NAME", "", "The pass to show"},
           plugin_path_parameter(),
           {"--json", "", "Print each pass as one line of JSON"}},
          list_passes};
}

}  // namespace tflpipe::cli
