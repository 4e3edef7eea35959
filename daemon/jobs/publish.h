#pragma once

#include "jobs/task.h"

namespace tflpipe::daemon {

/// The suffixes of the files that a report accounts for, with its own, and the model's last.
std::vector<std::string> suffixes_in(const Value& report);

/// Copies a report's files from the task's workspace to its destination, by the rules of `tflpipe run`: under the same
/// lock, in place of the earlier report's files if there is a new model, and beside them if not. Returns the report as
/// it was written. Throws FileError.
Value publish(const Task& task, Value report);

}  // namespace tflpipe::daemon
