#pragma once

#include <string>
#include <vector>

namespace tflpipe::daemon {

struct SpawnRequest {
  /// The program, as a path or a name on PATH, and its arguments.
  std::vector<std::string> command;
  std::string folder;
  int output;
  int errors;
  /// The read end of a pipe. When its write end closes, as it does however the daemon ends, the child and all that
  /// it has started get `death_signal`.
  int lifeline;
  int death_signal;
};

/// Starts a process in a process group of its own, and returns its id. The caller reaps it. Throws Error.
int spawn(const SpawnRequest& request);

}  // namespace tflpipe::daemon
