#pragma once

#include <string_view>

namespace tflpipe::cli {

/// Has a crash inside a pass name that pass and exit with status 1, and Ctrl-C wait for a `Publishing`.
void handle_signals();

/// The pass that this thread is about to run; empty when it is done.
void set_running_pass(std::string_view pass);
/// The same where no other pass runs beside it, so that a crash on a thread that it has started names it too.
void set_only_running_pass(std::string_view pass);

/// While any of these lives, Ctrl-C, SIGTERM, a hang-up and a broken pipe wait, so that no staged file is left behind.
class Publishing {
 public:
  Publishing();
  Publishing(const Publishing&) = delete;
  Publishing& operator=(const Publishing&) = delete;
  ~Publishing();
};

}  // namespace tflpipe::cli
