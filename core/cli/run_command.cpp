#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "cli/advice.h"
#include "cli/batch.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/dump.h"
#include "cli/publish.h"
#include "cli/signals.h"
#include "support/files/name_lock.h"
#include "support/files/stem.h"
#include "support/host.h"
#include "tflpipe/eval.h"
#include "tflpipe/pipeline.h"
#include "view/report_text.h"

namespace tflpipe::cli {
namespace {

InputFiles files_read_by(const Pipeline& pipeline) {
  InputFiles files;
  files.add_all(pipeline.files());
  return files;
}

class Batch {
 public:
  Batch(const Arguments& arguments, Pipeline pipeline, const std::vector<std::string>& inputs)
      : arguments_(arguments),
        pipeline_(std::move(pipeline)),
        output_(arguments.get("--output", "out")),
        inputs_(files_read_by(pipeline_)),
        jobs_(plan_jobs(inputs, output_, inputs_)),
        threads_(arguments.positive_number("--jobs", host::available_cores())) {}

  int run() {
    remove_abandoned_files();
    std::vector<int> statuses(jobs_.size());
    std::atomic<std::size_t> done = 0;
    parallel_for(jobs_.size(), threads_, [&](std::size_t index, int) {
      if (jobs_.size() > 1) console_.progress("models", done, jobs_.size());
      const RunResult result = run_job(jobs_[index]);
      statuses[index] = result.exit_status;
      show_in_order(index, result.report);
      if (jobs_.size() > 1) console_.progress("models", ++done, jobs_.size());
    });
    const auto failures = std::ranges::count_if(statuses, [](int status) { return status != 0; });
    if (jobs_.size() > 1 && failures > 0) console_.error(fmt::format("{} of {} models failed", failures, jobs_.size()));
    return std::ranges::max(statuses);
  }

 private:
  void remove_abandoned_files() const {
    std::vector<std::string> outputs;
    std::ranges::transform(jobs_, std::back_inserter(outputs), &Job::output);
    const Publishing publishing;
    files::remove_abandoned_files(outputs);
  }

  RunResult run_job(const Job& job) {
    RunResult result = pipeline_.run_file(job.input, options_for(job));
    publish(jobs_.size() == 1 ? with_products_known(job, output_, result.products) : job, result,
            arguments_.has("--html"), inputs_);
    return result;
  }

  RunOptions options_for(const Job& job) {
    const std::string verify = arguments_.get("--verify");
    RunOptions options{.verify = verify == "off"      ? Verify::Off
                                 : verify == "litert" ? Verify::LiteRt
                                                      : Verify::Builtin,
                       .stem = job.stem,
                       .jobs = std::max(1, threads_ / static_cast<int>(jobs_.size())),
                       .explain = arguments_.has("--explain"),
                       .on_pass = set_running_pass,
                       .show_samples = arguments_.has("--html")};
    if (jobs_.size() == 1) {
      options.on_progress = [this](auto... progress) { console_.progress(progress...); };
      options.on_pass = [this](std::string_view pass) {
        set_only_running_pass(pass);
        console_.show_stage(pass.empty() ? "checking" : pass);
      };
    }
    if (arguments_.has("--dump")) {
      const Dump dump(arguments_.get("--dump"), job, inputs_);
      dump.remove_earlier_steps(pipeline_.available_passes());
      options.on_change = dump;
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
    if (arguments_.has("--explain")) console_.result(view::explanation(report));
    if (succeeded) console_.result(jobs_.size() == 1 ? view::summary_table(report) : view::summary_line(report));
  }

  const Arguments& arguments_;
  const Pipeline pipeline_;
  const std::string output_;
  InputFiles inputs_;
  const std::vector<Job> jobs_;
  const int threads_;
  Console console_;
  std::mutex mutex_;
  std::map<std::size_t, Value> waiting_;
  std::size_t shown_ = 0;
};

// A word that is no file is a failed model like any other, unless it is plainly a slip on the command line.
void refuse_slip(const std::string& input) {
  std::error_code ignored;
  if (files::has_model_extension(input) || std::filesystem::exists(input, ignored)) return;
  if (input.find('=') < input.find('/'))
    throw UsageError(fmt::format("there is no file '{0}'; did you mean --set {0}?", printable(input)));
  refuse_if_pipeline(input);
}

int run(const Arguments& arguments) {
  std::vector<std::string> inputs = arguments.all("INPUT");
  if (arguments.has("--pass")) inputs.insert(inputs.begin(), arguments.get("PIPELINE"));
  else refuse_if_pass(arguments.get("PIPELINE"));
  if (inputs.empty() || (!arguments.has("--pass") && files::has_model_extension(arguments.get("PIPELINE"))))
    throw UsageError("name a pipeline and then a model, as in `tflpipe run optimize model.tflite`");
  std::ranges::for_each(inputs, refuse_slip);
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
          {{"PIPELINE", "", "A pipeline file, or a name that `tflpipe pipelines` lists; left out with --pass",
            Count::Required},
           {"INPUT", "", "Models, folders of them, or archives that hold one", Count::Any},
           {"-o,--output", "PATH", "A folder (default: out), a .tflite file, or a product such as model.onnx"},
           {"--pass", "NAME", "Run this pass instead of a pipeline; may be repeated", Count::Any},
           commands::set_parameter(),
           plugin_path_parameter(),
           commands::verify_parameter(),
           {"-j,--jobs", "N", "How many threads to use (default: one a core)"},
           {"--json", "", "Print each model's report as one line of JSON"},
           {"--html", "", "Also write <stem>.report.html"},
           {"--explain", "", "Show which rewrites fired, and why others declined"},
           {"--dump", "DIR", "Write the graph's text form there after each step that changes it"}},
          run,
          {"optimize model.tflite -o faster.tflite", "int8 model.tflite --set calibration=samples.npz",
           "micro model.tflite --set ram=256KiB -o firmware/", "--pass strip model.tflite"}};
}

}  // namespace tflpipe::cli
