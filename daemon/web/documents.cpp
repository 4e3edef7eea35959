#include "web/documents.h"

#include <fmt/core.h>

#include "tflpipe/error.h"

namespace tflpipe::daemon {
namespace {

using StateCounts = std::array<std::int64_t, state_names.size()>;

std::string label_value(const std::string& text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string metric_heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

std::string metric(std::string_view name, std::string_view type, std::string_view help, double value) {
  return metric_heading(name, type, help) + fmt::format("{} {}\n", name, value);
}

}  // namespace

Value problem_list(const Problems& problems) {
  Value::List list;
  for (const auto& [subject, message] : problems)
    list.emplace_back(Value::Map{{"subject", subject}, {"message", message}});
  return list;
}

std::string all_jobs_json(const Ledger& ledger) {
  std::string text = "[";
  for (const Job* job : in_order_of_input(ledger.jobs()))
    text += (text.size() > 1 ? ",\n" : "") + to_json(to_value(*job, ledger.problems()));
  text += "]\n";
  return text;
}

std::string health_json(const Ledger& ledger) {
  const Problems& problems = ledger.problems();
  return to_json(Value::Map{{"status", problems.empty() ? "ok" : "degraded"}, {"problems", problem_list(problems)}}) +
         '\n';
}

std::string metrics_text(const Ledger& ledger, const Config& config, const Activity& activity) {
  std::map<std::string, StateCounts> by_pipeline;
  for (const SharedSettings& watch : config.watches) by_pipeline.try_emplace(watch->pipeline);
  for (const auto& [id, job] : ledger.jobs()) ++by_pipeline[job.pipeline].at(static_cast<std::size_t>(job.state));

  std::string text = metric_heading("tflpipe_jobs", "gauge", "Jobs in the ledger.");
  for (const auto& [pipeline, counts] : by_pipeline) {
    for (std::size_t state = 0; state < counts.size(); ++state) {
      text += fmt::format("tflpipe_jobs{{pipeline=\"{}\",state=\"{}\"}} {}\n", label_value(pipeline),
                          state_names.at(state), counts.at(state));
    }
  }
  text += metric_heading("tflpipe_runs_total", "counter", "Runs of a pipeline, by how they ended.");
  for (const Verdict verdict : {Verdict::Published, Verdict::Rejected, Verdict::Faulted, Verdict::Unwritable,
                                Verdict::Cancelled, Verdict::Delayed, Verdict::None}) {
    text += fmt::format("tflpipe_runs_total{{result=\"{}\"}} {}\n",
                        verdict == Verdict::None ? "abandoned" : name_of(verdict),
                        activity.runs.at(static_cast<std::size_t>(verdict)));
  }
  text += metric("tflpipe_run_seconds_total", "counter", "Time spent in runs.",
                 std::chrono::duration<double>(activity.run_time).count());
  text += metric("tflpipe_models_read_total", "counter", "Models read to see whether they had changed.",
                 activity.models_read);
  text += metric("tflpipe_job_slots", "gauge", "How many jobs may run at once.", config.jobs);
  text += metric("tflpipe_problems", "gauge", "Broken pipelines, folders and settings.", ledger.problems().size());
  return text;
}

}  // namespace tflpipe::daemon
