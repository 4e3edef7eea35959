#include "web/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "tflpipe/installation.h"

namespace tflpipe::daemon {
namespace {

constexpr std::size_t rows_in_a_section = 100;

using StateCounts = std::array<std::int64_t, state_names.size()>;

Value problem_list(const Problems& problems) {
  Value::List list;
  for (const auto& [subject, message] : problems)
    list.emplace_back(Value::Map{{"subject", subject}, {"message", message}});
  return list;
}

// Running jobs come first, then the latest to finish.
Value section(std::vector<const Job*> jobs, const Problems& problems) {
  const auto rank = [](const Job* job) {
    return std::tuple(job->state != State::Running, -job->result.finished_unix_ms, std::string_view(job->input));
  };
  const auto shown = std::span(jobs).first(std::min(jobs.size(), rows_in_a_section));
  std::ranges::partial_sort(jobs, jobs.begin() + std::ssize(shown), {}, rank);
  Value::List rows;
  for (const Job* job : shown) {
    Value row = to_value(*job, problems);
    row.set("suffixes", job->result.products);
    rows.push_back(std::move(row));
  }
  return Value::Map{{"total", jobs.size()}, {"jobs", std::move(rows)}};
}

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

std::string all_jobs_json(const Ledger& ledger) {
  std::string text = "[";
  for (const Job* job : in_order_of_input(ledger.jobs()))
    text += (text.size() > 1 ? ",\n" : "") + to_json(to_value(*job, ledger.problems()));
  text += "]\n";
  return text;
}

std::string overview_json(const Ledger& ledger, const Config& config, const std::string& search) {
  StateCounts counts{};
  std::vector<const Job*> queue;
  std::vector<const Job*> failures;
  std::vector<const Job*> history;
  for (const auto& [id, job] : ledger.jobs()) {
    ++counts.at(static_cast<std::size_t>(job.state));
    if (::strcasestr(job.input.c_str(), search.c_str()) == nullptr) continue;
    (job.state == State::Ok ? history : job.state == State::Failed ? failures : queue).push_back(&job);
  }
  Value totals;
  for (std::size_t state = 0; state < counts.size(); ++state) totals.set(state_names.at(state), counts.at(state));
  Value::List watches;
  for (const SharedSettings& watch : config.watches) {
    watches.emplace_back(Value::Map{{"dir", watch->folder}, {"pipeline", watch->pipeline}, {"output", watch->output}});
  }
  const Problems& problems = ledger.problems();
  return to_json(Value::Map{{"version", version()},
                            {"counts", totals},
                            {"watches", std::move(watches)},
                            {"problems", problem_list(problems)},
                            {"queue", section(std::move(queue), problems)},
                            {"failures", section(std::move(failures), problems)},
                            {"history", section(std::move(history), problems)}});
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
