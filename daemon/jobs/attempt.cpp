#include "jobs/attempt.h"

#include <boost/algorithm/string/replace.hpp>

#include "cluster/launcher_exit.h"
#include "cluster/ticket.h"
#include "jobs/products.h"
#include "jobs/publish.h"
#include "jobs/summary.h"
#include "support/files/digest.h"
#include "system/file_systems.h"
#include "system/writers.h"

namespace tflpipe::daemon {
namespace {

std::string text_of(const Value& value) { return value.kind() == Value::Kind::String ? value.as_string() : ""; }

// JSON cannot spell a name that is not UTF-8.
std::string as_reported(const std::string& path) { return parse_json(to_json(path)).as_string(); }

// A failed write names its file, and nothing else of a run lies in its workspace.
bool is_write_failure(const Task& task, const std::string& error) {
  return error.find(as_reported(parent_folder(task.workspace))) != std::string::npos ||
         !can_write(task.draft(), task.stamp.size);
}

Verdict verdict_of(const Task& task, const Exit& exit, const Value& report) {
  if (report.is_null()) return Verdict::Faulted;
  if (exit.status == 0) return Verdict::Published;
  if (exit.status == 1)
    return is_write_failure(task, text_of(report["error"])) ? Verdict::Unwritable : Verdict::Faulted;
  return task.content.empty() ? Verdict::Faulted : Verdict::Rejected;
}

std::string error_of(const Task& task, const Exit& exit, const Value& report) {
  if (!exit.status) return "the job " + exit.reason();
  if (report.is_null()) return exit.reason();
  return boost::replace_all_copy(text_of(report["error"]), as_reported(task.draft()), task.destination);
}

bool is_outdated(const Task& task, const Value& report) {
  if (!task.recipe->is_untouched(*task.settings) || has_writer(task.input, task.events_tell_of_writer)) return true;
  const std::optional<FileStamp> stamp = stamp_of(task.input);
  if (stamp == task.stamp) return false;
  return report["before"]["hash"] != Value(task.content) || (stamp && content_of(task.input) != task.content);
}

Value failure_report(const Task& task, const std::string& error) {
  return Value::Map{{"format", 1},
                    {"status", "failed"},
                    {"error", error},
                    {"pipeline", task.settings->pipeline},
                    {"before", {}},
                    {"after", {}},
                    {"steps", Value::List()},
                    {"verification", Value::Map{{"status", "skipped"}, {"reason", "the job did not finish"}}},
                    {"warnings", Value::List()},
                    {"hashes", Value::Map()}};
}

std::string outage_of(const Task& task) {
  const std::string outage = outage_at(task.settings->output);
  return outage.empty() ? outage_at(task.input) : outage;
}

Result result_of_write_failure(const Task& task, const files::FileError& error) {
  if (std::string outage = outage_of(task); !outage.empty())
    return {.verdict = Verdict::Delayed, .error = std::move(outage)};
  return {.verdict = is_outage(error.code()) ? Verdict::Delayed : Verdict::Unwritable, .error = error.what()};
}

Result publish_result(const Task& task, Result result, const Value& report) {
  if (std::string danger = danger_to_inputs(task, suffixes_in(report)); !danger.empty())
    return {.verdict = Verdict::Conflict, .error = std::move(danger)};
  try {
    const Value published = publish(task, report);
    result.products = suffixes_in(report);
    result.products_stamp = stamp_products(task.destination, result.products);
    result.summary = summary_of(published, task.destination, result);
    return result;
  } catch (const files::FileError& error) {
    Result failure = result_of_write_failure(task, error);
    if (failure.verdict == Verdict::Delayed) return failure;
    // There may be room for a report, at least.
    if (result.verdict == Verdict::Published) return publish_result(task, failure, failure_report(task, failure.error));
    if (result.verdict != Verdict::Unwritable) result.error += "; and " + failure.error;
    return {.verdict = Verdict::Unwritable, .error = result.error};
  }
}

}  // namespace

std::string conditions_of(const WatchSettings& settings) {
  return to_json(Value::List{settings.timeout.count(), settings.memory, settings.launcher});
}

Preparation prepare(const Task& task) {
  using enum Preparation::Finding;
  if (std::string outage = outage_of(task); !outage.empty()) return {.finding = Outage, .reason = std::move(outage)};
  if (stamp_of(task.input) != task.stamp) return {InputChanged};
  if (!task.recipe->is_untouched(*task.settings)) return {RecipeChanged};
  if (has_writer(task.input, task.events_tell_of_writer))
    return {.finding = StillOpen, .reason = "a writer still has it open"};
  if (std::string danger = danger_to_inputs(task, {std::string(model_suffix)}); !danger.empty())
    return {.finding = EndangersInput, .reason = std::move(danger)};
  if (task.tries_output_first && !can_write(task.destination, task.stamp.size)) return {StillUnwritable};
  std::string content = task.content;
  try {
    if (content.empty()) content = files::digest_of_file(task.input);
  } catch (const files::FileError& error) {
    if (is_outage(error.code())) return {.finding = Outage, .reason = error.what()};
  }
  return {stamp_of(task.input) == task.stamp ? Ready : InputChanged, content};
}

std::optional<Result> prepare_for_launcher(const Task& task) {
  try {
    issue_ticket(task);
    return std::nullopt;
  } catch (const files::FileError& error) {
    return result_of_write_failure(task, error);
  }
}

Launch launch_of(const Task& task) {
  const WatchSettings& settings = *task.settings;
  std::vector<std::string> command = settings.launcher;
  const bool is_local = settings.launcher.empty();
  const std::string program = is_local ? settings.program : parent_folder(settings.program) + "/tflpiped";
  const std::string model = task.draft() + std::string(model_suffix);
  command.insert(command.end(), {program, "run", settings.pipeline, task.input, "-o", model, "--json"});
  command.insert(command.end(), settings.pipeline_arguments.begin(), settings.pipeline_arguments.end());
  if (!settings.verify.empty()) command.insert(command.end(), {"--verify", settings.verify});
  if (is_local) command.insert(command.end(), {"--jobs", std::to_string(settings.threads)});
  return {.command = std::move(command),
          .folder = settings.working_folder,
          .timeout = std::nullopt,
          .memory = settings.memory,
          .is_launcher = !is_local};
}

Result conclude(const Task& task, Exit exit) {
  std::optional<Result> result;
  if (!task.settings->launcher.empty()) result = read_launcher_exit(exit);
  if (result && result->verdict == Verdict::Delayed) return *result;

  Value report = !result && exit.status ? exit.json("hashes") : Value();
  if (is_outdated(task, report)) return {};
  if (!result) result = {.verdict = verdict_of(task, exit, report), .error = error_of(task, exit, report)};
  if (report.is_null()) report = failure_report(task, result->error);
  else if (!result->error.empty()) report.set("error", result->error);
  return publish_result(task, *result, report);
}

}  // namespace tflpipe::daemon
