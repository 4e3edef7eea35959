#pragma once

#include <string>
#include <vector>

namespace tflpipe::daemon {

/// `tflpiped run`, which is what a launcher starts. It takes the words of `tflpipe run PIPELINE INPUT -o MODEL ...`,
/// runs that under the ticket beside MODEL, and passes on its output and status.
///
/// Its last line is a JSON object with `node`, and with either `trouble` or the run's `status` and `signal`. By that
/// the daemon tells what the model did from what the cluster did.
int run_on_node(std::vector<std::string> words);

}  // namespace tflpipe::daemon
