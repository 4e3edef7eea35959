#include "cli/console.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <unistd.h>

#include <cstdio>

namespace tflpipe::cli {

Console::Console()
    : log_(std::make_shared<spdlog::logger>("tflpipe", std::make_shared<spdlog::sinks::stderr_color_sink_mt>())),
      on_terminal_(isatty(STDERR_FILENO) != 0) {
  log_->set_pattern("%^%l:%$ %v");
}

Console::~Console() { clear_bar(); }

void Console::clear_bar() {
  if (bar_shown_) std::fputs("\r\033[K", stderr);
  bar_shown_ = false;
}

void Console::draw(std::string_view line) {
  fmt::print(stderr, "\r\033[K{}", line);
  bar_shown_ = true;
}

void Console::result(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  clear_bar();
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void Console::warn(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  clear_bar();
  log_->log(spdlog::level::warn, spdlog::string_view_t(message.data(), message.size()));
}

void Console::error(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  clear_bar();
  log_->log(spdlog::level::err, spdlog::string_view_t(message.data(), message.size()));
}

void Console::show_stage(std::string_view stage) {
  if (!on_terminal_) return;
  const std::scoped_lock lock(mutex_);
  stage_ = fmt::format("{}...", stage);
  last_drawn_ = {};
  draw(stage_);
}

void Console::progress(std::string_view activity, std::size_t done, std::size_t total) {
  constexpr std::size_t width = 30;
  constexpr auto redraw_interval = std::chrono::milliseconds(50);
  if (!on_terminal_ || total == 0) return;
  const std::scoped_lock lock(mutex_);
  if (done >= total) return draw(stage_);
  const auto now = std::chrono::steady_clock::now();
  if (bar_shown_ && now - last_drawn_ < redraw_interval) return;
  last_drawn_ = now;
  draw(fmt::format("{} [{:<{}}] {}/{}", activity, std::string(width * done / total, '#'), width, done, total));
}

}  // namespace tflpipe::cli
