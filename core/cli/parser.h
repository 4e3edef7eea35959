#pragma once

#include <span>

#include "cli/command.h"

namespace tflpipe::cli {

/// Parses the words after `tflpipe COMMAND` and runs the command, or prints its help. Throws UsageError.
int parse_and_run(const Command& command, std::span<char*> words);

}  // namespace tflpipe::cli
