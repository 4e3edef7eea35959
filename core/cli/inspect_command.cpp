#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "cli/command.h"
#include "cli/named_model.h"
#include "cli/npz_output.h"
#include "ops/call_sizes.h"
#include "tflpipe/error.h"
#include "tflpipe/format.h"
#include "transform/verdict.h"
#include "view/description.h"
#include "view/drawing.h"
#include "view/explorer.h"
#include "view/graphviz.h"

namespace tflpipe::cli {
namespace {

constexpr int seconds_for_a_drawing = 120;

void check_flags(const Arguments& arguments) {
  const auto given = [&](std::initializer_list<const char*> flags) {
    return std::ranges::count_if(flags, [&](const char* flag) { return arguments.has(flag); });
  };
  if (given({"--json", "--ops", "--text", "--dot", "--svg", "--html"}) > 1) {
    throw UsageError("give only one of --json, --ops, --text, --dot, --svg and --html");
  }
  if (arguments.has("--target") && given({"--text", "--dot", "--svg", "--html"}) > 0) {
    throw UsageError("--target does not go with --text, --dot, --svg or --html");
  }
  if (arguments.has("--release") && !arguments.has("--target")) throw UsageError("--release needs --target");
  if (arguments.has("--constants") && given({"--text", "--dot", "--svg"}) == 0) {
    throw UsageError("--constants needs --text, --dot or --svg");
  }
}

void write_weights(const Model& model, const PassLibrary& library, const Arguments& arguments) {
  InputFiles inputs;
  inputs.add_all(library.files());
  for (const char* key : {"MODEL", "--target"}) inputs.add(arguments.get(key));
  const std::string path = arguments.get("--weights");
  const NpzOutput npz("--weights", path, inputs);
  const std::vector<NamedArray> arrays = view::collect_weights(model);
  npz.write(arrays);
  fmt::print(stderr, "wrote {} arrays to {}\n", arrays.size(), printable(path));
}

std::string chosen_view(const Model& model, std::int64_t file_bytes, const std::optional<targets::Verdict>& verdict,
                        const Arguments& arguments) {
  constexpr std::size_t all = std::numeric_limits<std::size_t>::max();
  const bool constants = arguments.has("--constants");
  if (arguments.has("--text")) return constants ? to_text(model, all) : to_text(model);
  if (arguments.has("--dot")) return view::to_dot(at_call_sizes(model), constants);
  if (arguments.has("--svg"))
    return view::run_graphviz(view::to_dot(at_call_sizes(model), constants), "svg", seconds_for_a_drawing);
  if (arguments.has("--html")) return view::render_model_page(model, arguments.get("MODEL"), file_bytes);
  if (arguments.has("--json")) {
    Value description = view::describe_model(model, file_bytes);
    if (verdict) description.set("target", Value::Map{{"name", verdict->target}, {"problems", to_value(*verdict)}});
    return to_json(description) + '\n';
  }
  const std::string tables = arguments.has("--ops") ? view::list_operators(model)
                                                    : view::summarize_model(model, arguments.get("MODEL"), file_bytes);
  return verdict ? tables + to_string(*verdict, all) + '\n' : tables.substr(0, tables.size() - 1);
}

int run_inspect(const Arguments& arguments) {
  check_flags(arguments);
  std::optional<targets::Target> target;
  if (arguments.has("--target")) target = targets::load_target(arguments.get("--target"), arguments.get("--release"));
  const PassLibrary library(arguments.all("--plugin-path"));
  const auto [path, file, model] = NamedModel(arguments.get("MODEL"), library, NamedModel::Malformed::Allow);

  if (arguments.has("--weights")) write_weights(model, library, arguments);
  const auto verdict = target ? std::optional(targets::judge(model, *target)) : std::nullopt;
  fmt::print("{}", chosen_view(model, static_cast<std::int64_t>(file.size()), verdict, arguments));
  return 0;
}

}  // namespace

Command inspect_command() {
  return {"inspect",
          "Show what is in a model",
          {{"MODEL", "", "The model", Count::Required},
           {"--json", "", "Print everything as one line of JSON"},
           {"--ops", "", "Print a row for each operator"},
           {"--text", "", "Print the graph in the text form"},
           {"--dot", "", "Print a drawing in Graphviz's language"},
           {"--svg", "", "Print a drawing as SVG; needs Graphviz"},
           {"--html", "", "Print a page on which to explore the graph; needs Graphviz"},
           {"--constants", "", "Draw the constants too, or print all of their values"},
           {"--weights", "W.npz", "Also write each layer's weights, bias and scales"},
           {"--target", "TARGET",
            "Also say what a target would not take: a name such as tflite-micro, xnnpack or gpu, or a profile"},
           {"--release", "X.Y", "Hold the target to the operator versions of this LiteRT release"},
           plugin_path_parameter()},
          run_inspect,
          {"model.tflite --target tflite-micro", "model.tflite --html > model.html"}};
}

}  // namespace tflpipe::cli
