#pragma once

#include <optional>

#include "jobs/job.h"
#include "system/child.h"

namespace tflpipe::daemon {

/// The job's result if the cluster decided it. Otherwise it makes the launcher's exit that of `tflpipe run`.
std::optional<Result> read_launcher_exit(Exit& launcher);

}  // namespace tflpipe::daemon
