#pragma once

// What the server says about the jobs.

#include <string>
#include <string_view>

#include "jobs/scheduler.h"

namespace tflpipe::daemon {

/// `/api/jobs`: a JSON list of every job.
std::string all_jobs_json(const Ledger& ledger);
/// `/api/overview`: what the page shows. Only the jobs whose input holds `search` are listed, and only the first few.
std::string overview_json(const Ledger& ledger, const Config& config, const std::string& search);
/// `/healthz`.
std::string health_json(const Ledger& ledger);
/// `/metrics`, in Prometheus's text format.
std::string metrics_text(const Ledger& ledger, const Config& config, const Activity& activity);

}  // namespace tflpipe::daemon
