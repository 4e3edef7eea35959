#include "jobs/job.h"

#include <algorithm>
#include <tuple>

#include "support/files/digest.h"

namespace tflpipe::daemon {

std::string job_id(const std::string& input, const std::string& destination) {
  return files::digest(input + '\0' + destination);
}

std::vector<const Job*> in_order_of_input(const Jobs& jobs) {
  std::vector<const Job*> sorted;
  for (const auto& [id, job] : jobs) sorted.push_back(&job);
  std::ranges::sort(sorted, {}, [](const Job* job) { return std::tie(job->input, job->destination); });
  return sorted;
}

std::string pipeline_subject(const std::string& pipeline) { return "pipeline " + pipeline; }

std::string reason_of(const Job& job, const Problems& problems) {
  const auto broken = job.state == State::Queued ? problems.find(pipeline_subject(job.pipeline)) : problems.end();
  if (broken != problems.end()) return broken->second;
  return job.wait.empty() ? job.result.error : job.wait;
}

Value::List warnings_of(const Result& result) {
  const Value warnings = result.summary.empty() ? Value() : parse_json(result.summary)["warnings"];
  return warnings.is_null() ? Value::List{} : warnings.as_list();
}

Value to_value(const Job& job, const Problems& problems) {
  const Result& result = job.result;
  const std::string reason = reason_of(job, problems);
  const Value summary = result.summary.empty() ? Value() : parse_json(result.summary);
  const bool has_finished = result.finished_unix_ms > 0;
  Value::List products;
  for (const std::string& suffix : result.products) products.emplace_back(job.destination + suffix);
  return Value::Map{{"input", job.input},
                    {"pipeline", job.pipeline},
                    {"state", name_of(job.state)},
                    {"attempts", job.attempts},
                    {"error", reason.empty() ? Value() : reason},
                    {"id", job_id(job.input, job.destination)},
                    {"products", std::move(products)},
                    {"finished_unix_ms", has_finished ? result.finished_unix_ms : Value()},
                    {"ms", has_finished ? result.duration_ms : Value()},
                    {"before", summary["before"]},
                    {"after", summary["after"]},
                    {"arena", summary["arena"]},
                    {"verification", summary["verification"]},
                    {"accuracy", summary["accuracy"]},
                    {"warnings", warnings_of(result)}};
}

}  // namespace tflpipe::daemon
