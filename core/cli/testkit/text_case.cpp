#include "cli/testkit/text_case.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/testkit/graph_match.h"
#include "format/text/parse.h"
#include "support/yaml/parse.h"
#include "tflpipe/format.h"
#include "verify/counterexample.h"

namespace tflpipe::testkit {
namespace {

using Verdict = TextCase::Verdict;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

Verdict verdict_of(std::string_view line) {
  if (line == "# becomes") return Verdict::Becomes;
  if (line == "# unchanged") return Verdict::Unchanged;
  if (line == "# agrees on") return Verdict::AgreesOn;
  if (line == "# changes") return Verdict::Changes;
  return line.starts_with("# fails:") ? Verdict::Fails : Verdict::Missing;
}

Pipeline pipeline_of(const TextCase::Stage& stage, const std::vector<std::string>& plugin_path) {
  const std::size_t space = std::min(stage.text.find(' '), stage.text.size());
  const std::string name = stage.text.substr(0, space);
  // A case shows what a pass does, so a change that cannot be checked stays, and its gap is told.
  PipelineSettings settings{.set = {"verify.require=partial"}, .plugin_path = plugin_path};
  const yaml::Node options = yaml::parse(stage.text.substr(space), "the options");
  for (const yaml::Entry& option : options.as_map()) {
    settings.set.push_back(
        fmt::format("{}{}={}", stage.is_pipeline ? "" : name + ".", option.name(), option.value.to_flow()));
  }
  return stage.is_pipeline ? Pipeline::load(name, settings) : Pipeline::of_passes({name}, settings);
}

std::string declined_in(const Value& report) {
  std::string text;
  for (const Value& step : report["steps"].as_list()) {
    if (step["declined"].is_null()) continue;
    for (const Value& entry : step["declined"].as_list()) {
      text += fmt::format("  {} declined {}: {}\n", entry["rewrite"].as_string(), entry["op"].as_string(),
                          entry["reason"].as_string());
    }
  }
  return text;
}

std::optional<std::string> judge(const TextCase& text_case, const Bytes& original, const Bytes& result) {
  switch (text_case.verdict) {
    case Verdict::Fails: return "the run was to fail, but succeeded";
    case Verdict::Changes: return original == result ? std::optional<std::string>("nothing changed") : std::nullopt;
    case Verdict::Unchanged: return first_difference(read_tflite(original), {}, read_tflite(result));
    default: break;
  }
  const text::ParsedText expected = text::parse(text_case.expected, text_case.file, text_case.verdict_line + 1);
  if (text_case.verdict == Verdict::AgreesOn) {
    std::vector<NamedArray> given;
    for (const Tensor constant : expected.model.main().tensors()) given.push_back({constant.name(), constant.value()});
    return difference_on(read_tflite(original), read_tflite(result), given, false);
  }
  return first_difference(expected.model, expected.seeded, read_tflite(result));
}

}  // namespace

std::vector<TextCase> split_cases(std::string_view text, const std::string& file) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<TextCase> cases;
  bool in_heading = false;
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view whole = text.substr(0, end);
    const std::string_view line = trimmed(whole.substr(0, whole.find('\n')));
    const std::string_view argument = trimmed(line.substr(line.find(':') + 1));
    text.remove_prefix(end);
    if (line.starts_with("# pass:") || line.starts_with("# pipeline:")) {
      if (!in_heading) cases.push_back({file, number});
      cases.back().stages.push_back({line.starts_with("# pipeline:"), std::string(argument)});
      in_heading = true;
    } else if (!line.empty() && !line.starts_with('#')) {
      const bool is_in_a_graph =
          !cases.empty() && (cases.back().verdict == Verdict::Missing || cases.back().has_text_after_verdict());
      if (!is_in_a_graph)
        throw UsageError(fmt::format("{}:{}: a case starts with '# pass: NAME'", printable(file), number));
      in_heading = false;
    }
    if (cases.empty()) continue;
    TextCase& current = cases.back();
    if (current.has_text_after_verdict()) {
      current.expected += whole;
    } else if (current.verdict == Verdict::Missing) {
      current.before += whole;
      current.verdict = verdict_of(line);
      current.verdict_line = number;
      if (current.verdict == Verdict::Fails) current.expected = argument;
    }
  }
  return cases;
}

std::optional<std::string> run_case(const TextCase& text_case, const std::vector<std::string>& plugin_path,
                                    const RunOptions& options, std::vector<std::string>& gaps) {
  if (text_case.verdict == Verdict::Missing)
    return "the case has no '# becomes', '# unchanged', '# changes', '# agrees on' or '# fails:' line";
  try {
    const Bytes original = write_tflite(text::parse(text_case.before, text_case.file, text_case.line).model);
    Bytes file = original;
    std::string declined;
    for (const TextCase::Stage& stage : text_case.stages) {
      const RunResult result = pipeline_of(stage, plugin_path).run(file, options);
      // The error also names the case that a run would save.
      const Value& reason = result.products.empty() ? result.report["error"] : result.report["verification"]["reason"];
      if (result.exit_status != 0) throw Error(reason.as_string());
      declined += declined_in(result.report);
      if (const Value& verification = result.report["verification"]; verification["status"] == Value("partial")) {
        gaps.push_back(verification["reason"].as_string());
      }
      file = result.model;
    }
    const auto failure = judge(text_case, original, file);
    return failure
               ? std::optional(fmt::format("{}. The result is:\n{}{}", *failure, to_text(read_tflite(file)), declined))
               : std::nullopt;
  } catch (const Error& error) {
    const bool is_expected = text_case.verdict == Verdict::Fails &&
                             std::string_view(error.what()).find(text_case.expected) != std::string_view::npos;
    return is_expected ? std::nullopt : std::optional<std::string>(error.what());
  }
}

}  // namespace tflpipe::testkit
