#pragma once

#include "config.h"

namespace tflpipe::daemon {

/// `tflpipe watch`: returns once it has been told to stop and its jobs have ended. Throws Error if it cannot start.
void watch(Config config);

}  // namespace tflpipe::daemon
