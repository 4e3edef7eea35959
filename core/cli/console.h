#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming): spdlog's name
}

namespace tflpipe::cli {

/// Results on stdout; logs and, on a terminal, a progress bar on stderr. Thread-safe.
class Console {
 public:
  Console();
  ~Console();

  void result(std::string_view text);
  void warn(std::string_view message);
  void error(std::string_view message);
  /// What the program is busy with, shown whenever there is no bar.
  void show_stage(std::string_view stage);
  void progress(std::string_view activity, std::size_t done, std::size_t total);

 private:
  void clear_bar();
  void draw(std::string_view line);

  std::mutex mutex_;
  std::shared_ptr<spdlog::logger> log_;
  bool on_terminal_;
  bool bar_shown_ = false;
  std::string stage_;
  std::chrono::steady_clock::time_point last_drawn_{};
};

}  // namespace tflpipe::cli
