#include "system/spawn.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <boost/version.hpp>
#include <csignal>
#include <utility>

#if BOOST_VERSION >= 108600
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/error.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/search_path.hpp>
namespace process = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/error.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/search_path.hpp>
namespace process = boost::process;
#endif

#include "support/files/descriptor.h"

namespace tflpipe::daemon {
namespace {

// Runs between fork and exec, so it may only make system calls.
bool prepare_child(const SpawnRequest& request, int nothing) {
  std::signal(SIGPIPE, SIG_DFL);
  const bool is_placed = ::setpgid(0, 0) == 0 && ::chdir(request.folder.c_str()) == 0;
  const bool is_connected = ::dup2(nothing, STDIN_FILENO) >= 0 && ::dup2(request.output, STDOUT_FILENO) >= 0 &&
                            ::dup2(request.errors, STDERR_FILENO) >= 0;
  // The pipe reaches the whole group, and the parent-death signal reaches a launcher that closes its descriptors.
  return is_placed && is_connected && ::fcntl(request.lifeline, F_SETOWN, -::getpid()) == 0 &&
         ::fcntl(request.lifeline, F_SETSIG, request.death_signal) == 0 &&
         ::fcntl(request.lifeline, F_SETFL, O_ASYNC) == 0 && ::fcntl(request.lifeline, F_SETFD, 0) == 0 &&
         ::prctl(PR_SET_PDEATHSIG, request.death_signal) == 0;
}

}  // namespace

int spawn(const SpawnRequest& request) {
  const std::string& name = request.command.front();
  const std::string program = name.find('/') == std::string::npos ? process::search_path(name).string() : name;
  if (program.empty()) throw files::FileError("start", name, "it is not on PATH");

  const files::Descriptor nothing("/dev/null", O_RDONLY);
  const auto prepare = [&](auto& executor) {
    if (prepare_child(request, nothing.number())) return;
    executor.set_error(process::extend::get_last_error(), "set-up");
    ::_exit(EXIT_FAILURE);
  };
  const auto reap = [](auto& executor, const std::error_code&) {
    if (executor.pid > 0) (void)TEMP_FAILURE_RETRY(::waitpid(executor.pid, nullptr, 0));
  };
  std::error_code error;
  process::child child(program, process::args(std::vector(request.command.begin() + 1, request.command.end())), error,
                       process::extend::on_exec_setup(prepare), process::extend::on_error(reap));
  if (error) throw files::FileError("start", name, error.value());
  child.detach();
  return child.id();
}

}  // namespace tflpipe::daemon
