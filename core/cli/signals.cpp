// A signal handler can reach only global state, so this file has the program's only such state.

#include "cli/signals.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <utility>
#include <vector>

namespace tflpipe::cli {
namespace {

// With their names, since a handler may not call strsignal.
constexpr auto crashes = std::to_array<std::pair<int, std::string_view>>({{SIGSEGV, "Segmentation fault"},
                                                                          {SIGBUS, "Bus error"},
                                                                          {SIGFPE, "Floating point exception"},
                                                                          {SIGILL, "Illegal instruction"},
                                                                          {SIGABRT, "Aborted"}});

thread_local std::string_view running_pass;
std::string_view only_running_pass;
std::atomic<int> publishers = 0;
std::atomic<int> deferred_signal = 0;

void say(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_crash(int signal) {
  const std::string_view pass = running_pass.empty() ? only_running_pass : running_pass;
  if (isatty(STDERR_FILENO) != 0) say("\r\033[K");
  if (pass.empty()) return die_of(signal);
  const std::string_view cause = std::ranges::find(crashes, signal, &std::pair<int, std::string_view>::first)->second;
  for (const std::string_view part :
       std::array<std::string_view, 5>{"error: the pass ", pass, " crashed (", cause, "); it wrote no model\n"})
    say(part);
  _exit(1);
}

void on_interrupt(int signal) {
  deferred_signal = signal;
  if (publishers == 0) die_of(signal);
}

void install(int signal, void (*handler)(int)) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  // Leaves alone what the caller ignores, as under nohup, and what a sanitiser reports better.
  if (action.sa_handler != SIG_DFL) return;
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void handle_signals() {
  for (const auto& [signal, name] : crashes) install(signal, on_crash);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) install(signal, on_interrupt);
  // A file past `ulimit -f` is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

void set_running_pass(std::string_view pass) {
  // A stack of its own lets the handler run after endless recursion too.
  thread_local std::vector<std::byte> handler_stack;
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if (!pass.empty() && (stack.ss_flags & SS_DISABLE) != 0) {
    handler_stack.resize(std::size_t{1} << 16);
    stack = {handler_stack.data(), 0, handler_stack.size()};
    sigaltstack(&stack, nullptr);
  }
  running_pass = pass;
}

void set_only_running_pass(std::string_view pass) {
  set_running_pass(pass);
  only_running_pass = pass;
}

Publishing::Publishing() { ++publishers; }

Publishing::~Publishing() {
  if (--publishers == 0 && deferred_signal != 0) die_of(deferred_signal);
}

}  // namespace tflpipe::cli
