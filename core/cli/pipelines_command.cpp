#include <fmt/core.h>

#include "cli/advice.h"
#include "cli/command.h"
#include "pipeline/resolve.h"
#include "support/files/read.h"
#include "support/yaml/parse.h"

namespace tflpipe::cli {
namespace {

std::string text_at(const yaml::Node& map, std::string_view key) {
  const yaml::Node* node = map.find(key);
  return node == nullptr || node->is_null() ? "" : node->as_string();
}

Value declaration_of(const std::string& name, const yaml::Node& pipeline) {
  Value::List params;
  if (const yaml::Node* declared = pipeline.find("params")) {
    for (const yaml::Entry& param : declared->as_map()) {
      const yaml::Node* fallback = param.value.find("default");
      params.emplace_back(
          Value::Map{{"name", param.name()},
                     {"required", fallback == nullptr},
                     {"default", fallback == nullptr || fallback->is_null() ? Value() : Value(fallback->to_flow())},
                     {"help", text_at(param.value, "help")}});
    }
  }
  return Value::Map{{"name", name}, {"description", text_at(pipeline, "description")}, {"params", params}};
}

int list_pipelines(const Arguments& arguments) {
  auto pipelines = shipped_pipelines();
  if (const std::string name = arguments.get("NAME"); arguments.has("NAME")) {
    refuse_if_pass(name);
    pipelines = {{name, find_pipeline(name)}};
  }
  for (const auto& [name, file] : pipelines) {
    const Value declaration = declaration_of(name, yaml::parse_file(file));
    if (arguments.has("--json")) fmt::print("{}\n", to_json(declaration));
    else if (arguments.has("NAME")) fmt::print("{}", files::read_file(file).text());
    else fmt::print("{:<16} {}\n", name, declaration["description"].as_string());
  }
  return 0;
}

}  // namespace

Command pipelines_command() {
  return {"pipelines",
          "List the shipped pipelines, or print one with its params",
          {{"NAME", "", "The pipeline to print"},
           {"--json", "", "Print each pipeline's description and params as one line of JSON"}},
          list_pipelines};
}

}  // namespace tflpipe::cli
