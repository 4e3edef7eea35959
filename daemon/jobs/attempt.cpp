#include "jobs/attempt.h"

#include <algorithm>

#include "files/digest.h"
#include "files/staged_file.h"
#include "jobs/products.h"

namespace tflpipe::daemon {
namespace {

std::string text_of(const Value& value) { return value.kind() == Value::Kind::String ? value.as_string() : ""; }

std::vector<std::string> product_suffixes(const Value& report, const std::string& destination) {
  if (report["products"].kind() != Value::Kind::List) return {};
  // JSON cannot spell a name that is not UTF-8, so the destination is compared as the report would spell it.
  const std::string prefix = parse_json(to_json(destination)).as_string();
  std::vector<std::string> suffixes;
  for (const Value& product : report["products"].as_list()) {
    const std::string path = text_of(product);
    if (path.starts_with(prefix) && path.find("/../") == std::string::npos)
      suffixes.push_back(path.substr(prefix.size()));
  }
  return suffixes;
}

std::string summary_of(const Value& report) {
  Value summary;
  for (const char* side : {"before", "after"}) {
    Value figures;
    for (const char* name : {"ops", "bytes", "macs", "arena_bytes"}) {
      if (!report[side][name].is_null()) figures.set(name, report[side][name]);
    }
    summary.set(side, figures);
  }
  summary.set("verification", report["verification"]["status"]);
  summary.set("warnings", report["warnings"]);
  return to_json(summary);
}

// The words of files::StagedFile, with which `tflpipe run` publishes.
bool is_write_failure(const std::string& error) {
  const std::array phrases{"cannot write /", "cannot make the folder /", "cannot sync /"};
  return std::ranges::any_of(phrases, [&](const char* phrase) { return error.find(phrase) != std::string::npos; });
}

Verdict verdict_of(const Exit& exit, const Value& report, const std::string& error) {
  if (!exit.status) return Verdict::Faulted;
  if (*exit.status == 0) return text_of(report["status"]) == "ok" ? Verdict::Published : Verdict::Faulted;
  if (*exit.status == 1 && is_write_failure(error)) return Verdict::Unwritable;
  // Without a report, the status may be the launcher's own.
  return *exit.status >= 2 && *exit.status <= 4 && !report.is_null() ? Verdict::Rejected : Verdict::Faulted;
}

std::string error_of(const Exit& exit, const Value& report) {
  if (!exit.status) return "the job " + exit.reason();
  if (*exit.status == 0 && report.is_null())
    return "the job printed no report; a launcher must wait for its command and pass on the output";
  if (*exit.status == 0 || !report["error"].is_null()) return text_of(report["error"]);
  return exit.reason();
}

void write_failure_report(const Task& task, Result& result) {
  const Value report =
      Value::Map{{"format", 1},
                 {"status", "failed"},
                 {"error", result.error},
                 {"input", task.input},
                 {"pipeline", task.settings->pipeline},
                 {"before", {}},
                 {"after", {}},
                 {"steps", Value::List()},
                 {"verification", Value::Map{{"status", "skipped"}, {"reason", "the job did not finish"}}}};
  try {
    files::StagedFile(task.destination + std::string(report_suffix), to_json(report, 2) + '\n').commit();
    result.products = {std::string(report_suffix)};
  } catch (const files::FileError& error) {
    if (result.verdict != Verdict::Unwritable) result.error += std::string("; and ") + error.what();
    result.verdict = Verdict::Unwritable;
  }
}

}  // namespace

std::string content_of(const std::string& path) {
  try {
    return files::digest_of_file(path);
  } catch (const files::FileError&) {
    return {};
  }
}

std::string conditions_of(const WatchSettings& settings) {
  return to_json(Value::List{settings.timeout.count(), settings.memory, settings.launcher});
}

Preparation prepare(const Task& task) {
  using enum Preparation::Finding;
  if (stamp_of(task.input) != task.stamp) return {InputChanged};
  if (!task.recipe->is_untouched(*task.settings)) return {RecipeChanged};
  if (task.tries_output_first && !can_write(task.destination, task.stamp.size)) return {StillUnwritable};
  const std::string content = task.content.empty() ? content_of(task.input) : task.content;
  return {stamp_of(task.input) == task.stamp ? Ready : InputChanged, content};
}

Launch launch_of(const Task& task) {
  const WatchSettings& settings = *task.settings;
  std::vector<std::string> command = settings.launcher;
  const std::string model = task.destination + std::string(model_suffix);
  command.insert(command.end(), {settings.program, "run", settings.pipeline, task.input, "-o", model, "--json"});
  command.insert(command.end(), settings.pipeline_arguments.begin(), settings.pipeline_arguments.end());
  if (!settings.verify.empty()) command.insert(command.end(), {"--verify", settings.verify});
  if (settings.launcher.empty()) command.insert(command.end(), {"--jobs", std::to_string(settings.threads)});
  return {.command = std::move(command),
          .folder = settings.working_folder,
          .timeout = settings.timeout,
          .memory = settings.memory,
          .is_launcher = !settings.launcher.empty()};
}

Result conclude(const Task& task, const Exit& exit) {
  const Value report = exit.status ? exit.json() : Value();
  const bool read_this_content = stamp_of(task.input) == task.stamp || report["before"]["hash"] == Value(task.content);
  if (!read_this_content || !task.recipe->is_untouched(*task.settings)) return {};

  Result result{.error = error_of(exit, report),
                .products = product_suffixes(report, task.destination),
                .summary = summary_of(report)};
  result.verdict = verdict_of(exit, report, result.error);
  if (task.content.empty() && result.verdict == Verdict::Rejected) result.verdict = Verdict::Faulted;
  const bool has_report = std::ranges::count(result.products, report_suffix) > 0;
  if (result.verdict != Verdict::Published && !has_report) write_failure_report(task, result);
  result.products_stamp = stamp_products(task.destination, result.products);
  return result;
}

}  // namespace tflpipe::daemon
