#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace tflpipe::files {

/// Runs a program from the PATH, with no shell, and returns its wait status. `streams` are the descriptors for its
/// standard input, output and error. Past `cpu_seconds`, or if the run is cancelled, it is killed.
/// Throws FileError if it cannot start.
int run_child(std::vector<std::string> command, const std::array<int, 3>& streams, std::optional<int> cpu_seconds = {});

/// The two halves of that, for a child that works beside its parent.
pid_t start_child(std::vector<std::string> command, const std::array<int, 3>& streams);
int wait_for(pid_t child);

/// The Python that runs plugins and LiteRT: `$TFLPIPE_PYTHON`, or else `python3`.
std::string python_program();

}  // namespace tflpipe::files
