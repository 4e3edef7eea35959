#pragma once

// What the server says about the jobs.

#include <string>
#include <string_view>

#include "jobs/scheduler.h"

namespace tflpipe::daemon {

Value problem_list(const Problems& problems);

/// `/api/jobs`: a JSON list of every job.
std::string all_jobs_json(const Ledger& ledger);
/// `/healthz`.
std::string health_json(const Ledger& ledger);
/// `/metrics`, in Prometheus's text format.
std::string metrics_text(const Ledger& ledger, const Config& config, const Activity& activity);

}  // namespace tflpipe::daemon
