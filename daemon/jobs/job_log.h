#pragma once

#include "jobs/job.h"
#include "system/log.h"

namespace tflpipe::daemon {

/// The result of the job's last attempt, after its warnings.
void log_result(const Log& log, const Job& job, bool is_final);
void log_wait(const Log& log, const Job& job);

}  // namespace tflpipe::daemon
