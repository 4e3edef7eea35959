#include <fmt/format.h>

#include "cli/command.h"
#include "pipeline/resolve.h"
#include "tflpipe/installation.h"

namespace tflpipe::cli {
namespace {

std::string outline(const std::vector<PipelineStep>& steps) {
  std::vector<std::string> names;
  names.reserve(steps.size());
  for (const PipelineStep& step : steps)
    names.push_back(step.pass != nullptr ? step.pass->name : "repeat(" + outline(step.repeated) + ")");
  return names.empty() ? "no steps" : fmt::format("{}", fmt::join(names, ", "));
}

int validate(const Arguments& arguments) {
  const bool json = arguments.has("--json");
  const auto pipeline =
      resolve_pipeline(arguments.get("PIPELINE"), {arguments.all("--set"), arguments.all("--plugin-path")},
                       json ? MissingParams::Refuse : MissingParams::Allow);
  if (json) {
    fmt::print("{}\n", to_json(Value::Map{
                           {"pipeline", pipeline->name}, {"version", version()}, {"files", pipeline->files_read()}}));
    return 0;
  }
  fmt::print("{} is valid: {}\n", printable(pipeline->name), outline(pipeline->steps));
  for (const std::string& param : pipeline->missing_params) fmt::print("a run needs --set {}=...\n", printable(param));
  return 0;
}

}  // namespace

Command validate_command() {
  return {"validate",
          "Check a pipeline without running it",
          {{"PIPELINE", "", "A pipeline file or a shipped pipeline's name", Count::Required},
           commands::set_parameter(),
           plugin_path_parameter(),
           {"--json", "", "Print the files that a run would depend on; every required param must be set"}},
          validate};
}

}  // namespace tflpipe::cli
