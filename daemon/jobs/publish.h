#pragma once

#include "jobs/task.h"

namespace tflpipe::daemon {

/// The suffixes of the files that a report accounts for, with its own, and the model's last.
std::vector<std::string> suffixes_in(const Value& report);

/// Copies a report's files from the task's workspace to its destination, as a `files::ProductSet`. Returns the report
/// as it was written. Throws FileError.
Value publish(const Task& task, Value report);

}  // namespace tflpipe::daemon
