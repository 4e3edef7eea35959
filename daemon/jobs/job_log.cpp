#include "jobs/job_log.h"

#include <fmt/core.h>

namespace tflpipe::daemon {

void log_result(const Log& log, const Job& job, bool is_final) {
  const Result& result = job.result;
  for (const Value& warning : warnings_of(result))
    log.write(Log::Level::Warning, "warning", job.input + ": " + warning.as_string(), {{"input", job.input}});
  const bool is_ok = result.verdict == Verdict::Published;
  const std::string message =
      is_ok ? fmt::format("{} -> {}{} ({}, {} ms)", job.input, job.destination, model_suffix, job.pipeline,
                          result.duration_ms)
            : fmt::format("{} failed{}: {}", job.input, is_final ? "" : " and will be tried again", result.error);
  log.write(is_ok      ? Log::Level::Info
            : is_final ? Log::Level::Error
                       : Log::Level::Warning,
            name_of(result.verdict), message,
            {{"input", job.input},
             {"pipeline", job.pipeline},
             {"attempts", job.attempts},
             {"ms", result.duration_ms},
             {"error", is_ok ? Value() : result.error}});
}

void log_wait(const Log& log, const Job& job) {
  log.write(Log::Level::Info, "waiting", fmt::format("{} waits: {}", job.input, job.wait),
            {{"input", job.input}, {"pipeline", job.pipeline}, {"reason", job.wait}});
}

}  // namespace tflpipe::daemon
