#include "support/files/child.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "support/cancellation.h"
#include "support/files/descriptor.h"

namespace tflpipe::files {
namespace {

int wait_unless_cancelled(pid_t child) try {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    stop_if_cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return status;
} catch (...) {
  kill(child, SIGKILL);
  wait_for(child);
  throw;
}

}  // namespace

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

pid_t start_child(std::vector<std::string> command, const std::array<int, 3>& streams) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw FileError("start", command[0], error);
  return child;
}

int run_child(std::vector<std::string> command, const std::array<int, 3>& streams, std::optional<int> cpu_seconds) {
  const pid_t child = start_child(std::move(command), streams);
  if (cpu_seconds) {
    const rlimit limit{static_cast<rlim_t>(*cpu_seconds), static_cast<rlim_t>(*cpu_seconds)};
    prlimit(child, RLIMIT_CPU, &limit, nullptr);
  }
  return CancellationScope::current() != nullptr ? wait_unless_cancelled(child) : wait_for(child);
}

std::string python_program() {
  const char* chosen = std::getenv("TFLPIPE_PYTHON");
  return chosen != nullptr ? chosen : "python3";
}

}  // namespace tflpipe::files
