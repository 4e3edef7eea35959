#pragma once

#include <string>

namespace tflpipe::daemon {

/// `tflpipe status`: prints the ledger in `state_folder` as a table, or as one JSON object a line.
void print_status(const std::string& state_folder, bool as_json);

}  // namespace tflpipe::daemon
