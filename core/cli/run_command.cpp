#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <atomic>

#include "cli/batch.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "files/staged_file.h"
#include "tflpipe/eval.h"
#include "tflpipe/format.h"
#include "tflpipe/pipeline.h"
#include "view/report_page.h"

namespace tflpipe::cli {
namespace {

using Count = Parameter::Count;

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::string page_of(const RunResult& result) {
  std::optional<Model> before;
  std::optional<Model> after;
  if (!result.report["before"].is_null()) before = read_tflite(result.original);
  if (!result.model.empty()) after = read_tflite(result.model);
  return render_report_page(result.report, before ? &*before : nullptr, after ? &*after : nullptr);
}

// Stages everything before it renames anything, so that a failure leaves the earlier products as they were.
void publish(const Job& job, RunResult& result, bool html) {
  const bool succeeded = result.exit_status == 0;
  std::vector<std::string> paths;
  paths.reserve(result.products.size() + 3);
  for (const Product& product : result.products) paths.push_back(job.base + product.suffix);
  if (html) paths.push_back(job.base + ".report.html");
  paths.push_back(job.base + ".report.json");
  if (succeeded) paths.push_back(job.model);
  result.report.set("input", job.input);
  result.report.set("output", succeeded ? Value(job.model) : Value());
  result.report.set("products", paths);

  std::vector<Bytes> contents;
  std::ranges::transform(result.products, std::back_inserter(contents), &Product::contents);
  if (html) contents.push_back(Bytes::copy_of(page_of(result)));
  contents.push_back(Bytes::copy_of(to_json(result.report, 2) + "\n"));
  if (succeeded) contents.push_back(result.model);

  const Publishing publishing;
  std::vector<files::StagedFile> staged;
  staged.reserve(paths.size());
  for (std::size_t index = 0; index < paths.size(); ++index) staged.emplace_back(paths[index], contents[index].span());
  files::StagedFile::commit(staged);
}

void publish_or_report_why_not(const Job& job, RunResult& result, bool html) {
  try {
    publish(job, result, html);
  } catch (const Error& error) {
    const bool had_succeeded = result.exit_status == 0;
    result.exit_status = std::max(result.exit_status, error.exit_status());
    result.model = {};
    result.products.clear();
    result.report.set("error", had_succeeded
                                   ? error.what()
                                   : fmt::format("{}; also, {}", result.report["error"].as_string(), error.what()));
    result.report.set("status", "failed");
    result.report.set("exit_status", result.exit_status);
    for (const char* field : {"after", "output"}) result.report.set(field, {});
    result.report.set("products", Value::List{});
    if (had_succeeded) publish_or_report_why_not(job, result, false);
  }
}

class Batch {
 public:
  Batch(const Arguments& arguments, Pipeline pipeline, const std::vector<std::string>& inputs)
      : arguments_(arguments),
        pipeline_(std::move(pipeline)),
        jobs_(plan_jobs(inputs, arguments.get("--output", "out"))),
        threads_(arguments.positive_number("--jobs", available_cores())) {}

  int run() {
    std::vector<int> statuses(jobs_.size());
    std::atomic<std::size_t> done = 0;
    parallel_for(jobs_.size(), threads_, [&](std::size_t index, int) {
      if (jobs_.size() > 1) console_.progress("models", done, jobs_.size());
      RunResult result = pipeline_.run_file(jobs_[index].input, options_for(jobs_[index]));
      publish_or_report_why_not(jobs_[index], result, arguments_.has("--html"));
      statuses[index] = result.exit_status;
      show_in_order(index, result.report);
      console_.progress("models", ++done, jobs_.size());
    });
    const auto failures = std::ranges::count_if(statuses, [](int status) { return status != 0; });
    if (jobs_.size() > 1 && failures > 0) console_.error(fmt::format("{} of {} models failed", failures, jobs_.size()));
    return std::ranges::max(statuses);
  }

 private:
  RunOptions options_for(const Job& job) {
    const std::string verify = arguments_.get("--verify");
    RunOptions options{.verify = verify == "off"      ? Verify::Off
                                 : verify == "litert" ? Verify::LiteRt
                                                      : Verify::Builtin,
                       .stem = job.stem,
                       .jobs = std::max(1, threads_ / static_cast<int>(jobs_.size())),
                       .explain = arguments_.has("--explain"),
                       .on_pass = set_running_pass};
    if (jobs_.size() == 1) options.on_progress = [this](auto... progress) { console_.progress(progress...); };
    if (arguments_.has("--dump")) {
      options.on_change = [folder = arguments_.get("--dump"), &job](int step, std::string_view pass,
                                                                    const Model& model) {
        files::StagedFile(fmt::format("{}/{}.{:02}.{}.tfltext", folder, job.stem, step, pass), to_text(model)).commit();
      };
    }
    return options;
  }

  // Reports come in the order of the inputs, whichever finishes first.
  void show_in_order(std::size_t index, const Value& report) {
    const std::scoped_lock lock(mutex_);
    for (waiting_[index] = report; waiting_.contains(shown_); waiting_.erase(shown_++)) show(waiting_[shown_]);
  }

  void show(const Value& report) {
    const std::string input = printable(report["input"].as_string());
    const bool succeeded = report["error"].is_null();
    for (const Value& warning : report["warnings"].as_list())
      console_.warn(input + ": " + printable(warning.as_string()));
    if (!succeeded) console_.error(input + ": " + report["error"].as_string());
    if (arguments_.has("--json")) return console_.result(to_json(report) + "\n");
    if (arguments_.has("--explain")) console_.result(explanation(report));
    if (succeeded) console_.result(jobs_.size() == 1 ? summary_table(report) : summary_line(report));
  }

  const Arguments& arguments_;
  const Pipeline pipeline_;
  const std::vector<Job> jobs_;
  const int threads_;
  Console console_;
  std::mutex mutex_;
  std::map<std::size_t, Value> waiting_;
  std::size_t shown_ = 0;
};

int run(const Arguments& arguments) {
  std::vector<std::string> inputs = arguments.all("INPUT");
  if (arguments.has("--pass")) inputs.insert(inputs.begin(), arguments.get("PIPELINE"));
  if (inputs.empty()) throw UsageError("name a pipeline and a model, as in `tflpipe run optimize model.tflite`");
  handle_signals();
  const PipelineSettings settings{arguments.all("--set"), arguments.all("--plugin-path")};
  Pipeline pipeline = arguments.has("--pass") ? Pipeline::of_passes(arguments.all("--pass"), settings)
                                              : Pipeline::load(arguments.get("PIPELINE"), settings);
  return Batch(arguments, std::move(pipeline), inputs).run();
}

}  // namespace

Command run_command() {
  return {"run",
          "Run a pipeline, or single passes, on models",
          {{"PIPELINE", "", "A pipeline file or a shipped pipeline's name; left out with --pass", Count::Required},
           {"INPUT", "", "Models, folders of them, or archives that hold one", Count::Any},
           {"-o,--output", "PATH", "A .tflite file, or a folder (default: out)"},
           {"--pass", "NAME", "Run this pass instead of a pipeline; may be repeated", Count::Any},
           {"--set", "NAME=VALUE", "Set a param, or with PASS.OPTION=VALUE an option; the value is YAML", Count::Any},
           plugin_path_parameter(),
           {"--verify",
            "HOW",
            "How to check the result: builtin (the default), litert or off",
            Count::Optional,
            {"builtin", "litert", "off"}},
           {"-j,--jobs", "N", "How many threads to use (default: one a core)"},
           {"--json", "", "Print each model's report as one line of JSON"},
           {"--html", "", "Also write <stem>.report.html"},
           {"--explain", "", "Show which rewrites fired, and why others declined"},
           {"--dump", "DIR", "Write the graph's text form there after each step that changes it"}},
          run};
}

}  // namespace tflpipe::cli
