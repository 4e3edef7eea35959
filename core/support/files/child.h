#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace tflpipe::files {

/// Runs a program from the PATH, with no shell, and returns its wait status. `streams` are the descriptors for its
/// standard input, output and error. Past `cpu_seconds`, or if the run is cancelled, it is killed.
/// Throws FileError if it cannot start.
int run_child(std::vector<std::string> command, const std::array<int, 3>& streams, std::optional<int> cpu_seconds = {});

}  // namespace tflpipe::files
