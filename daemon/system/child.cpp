#include "system/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>

#include "system/spawn.h"
#include "tflpipe/bytes.h"

namespace tflpipe::daemon {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_end = 2s;
constexpr auto memory_interval = 50ms;

struct Pipe {
  files::Descriptor read_end;
  files::Descriptor write_end;
};

Pipe make_pipe() {
  std::array ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw files::FileError("open", "a pipe", errno);
  return {files::Descriptor::adopt(ends[0], "a pipe"), files::Descriptor::adopt(ends[1], "a pipe")};
}

// Resident memory is watched, because a limit on address space would count the BLAS's untouched buffers.
std::int64_t resident_bytes_with_descendants(int pid) {
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> mapped_pages >> resident_pages;
  std::int64_t bytes = resident_pages * ::sysconf(_SC_PAGESIZE);
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", pid));
  for (int child = 0; children >> child;) bytes += resident_bytes_with_descendants(child);
  return bytes;
}

}  // namespace

void Exit::set_signal(int number) {
  status.reset();
  signal = number;
  accident = fmt::format("crashed: {} (signal {})", ::strsignal(number), number);
}

Value Exit::json(std::string_view key) const {
  for (std::string_view rest = output; !rest.empty();) {
    const std::size_t start = rest.rfind('\n') + 1;
    const std::string_view line = rest.substr(start);
    rest = rest.substr(0, start == 0 ? 0 : start - 1);
    try {
      Value object = line.starts_with('{') ? parse_json(line) : Value();
      if (!object[key].is_null()) return object;
    } catch (const UsageError&) {
      continue;
    }
  }
  return {};
}

std::string Exit::reason() const {
  constexpr std::size_t longest = 1000;
  constexpr std::string_view error_label = "error: ";
  std::string words = errors.substr(0, errors.find_last_not_of(" \r\n") + 1);
  if (words.starts_with(error_label)) words.erase(0, error_label.size());
  if (words.size() > longest) words = "..." + words.substr(words.size() - longest);
  if (status) return words.empty() ? fmt::format("ended with status {}", *status) : words;
  return words.empty() ? accident : accident + "; its last words were: " + words;
}

Child::Child(EventLoop& loop, Launch launch, std::function<void(Exit)> on_exit)
    : loop_(loop), launch_(std::move(launch)), on_exit_(std::move(on_exit)) {
  try {
    start();
  } catch (const std::runtime_error& error) {
    exit_.accident = std::string("did not start: ") + error.what();
    deadline_ = loop_.after(0s, [this] { finish(); });
  }
}

Child::~Child() {
  if (pid_ == 0) return;
  ::kill(-pid_, SIGKILL);
  (void)TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void Child::start() {
  const files::Descriptor output = open(output_);
  const files::Descriptor errors = open(errors_);
  Pipe lifeline = make_pipe();
  lifeline_.emplace(std::move(lifeline.write_end));
  exit_signal_ = loop_.on_signal(SIGCHLD, [this] { check_exit(); });
  pid_ = spawn({.command = launch_.command,
                .folder = launch_.folder,
                .output = output.number(),
                .errors = errors.number(),
                .lifeline = lifeline.read_end.number(),
                .death_signal = launch_.is_launcher ? SIGTERM : SIGKILL});
  if (launch_.timeout) set_timeout(*launch_.timeout);
  if (launch_.memory > 0) check_memory();
}

files::Descriptor Child::open(Capture& capture) {
  Pipe pipe = make_pipe();
  ::fcntl(pipe.read_end.number(), F_SETFL, O_NONBLOCK);
  capture.reading = loop_.on_readable(pipe.read_end.number(), [&capture] { capture.read_some(); });
  capture.pipe.emplace(std::move(pipe.read_end));
  return std::move(pipe.write_end);
}

// Reads as much as a pipe can hold, and keeps the end of the text.
bool Child::Capture::read_some() {
  std::array<char, 65536> buffer;
  const ssize_t count = pipe ? ::read(pipe->number(), buffer.data(), buffer.size()) : 0;
  if (count == 0) reading.reset();
  if (count <= 0) return false;
  if (text.size() > limit) text.erase(0, text.size() - limit / 2);
  text.append(buffer.data(), count);
  return true;
}

void Child::set_timeout(Duration timeout) {
  if (pid_ == 0 || exit_.was_stopped) return;
  deadline_ = loop_.after(timeout, [this, timeout] {
    stop(fmt::format("timed out after {} s", std::chrono::duration<double>(timeout).count()));
  });
}

void Child::stop(const std::string& accident) {
  if (pid_ == 0 || std::exchange(exit_.was_stopped, true)) return;
  exit_.accident = accident;
  ::kill(-pid_, SIGTERM);
  deadline_ = loop_.after(time_to_end, [this] { ::kill(-pid_, SIGKILL); });
}

void Child::check_memory() {
  memory_check_ = loop_.after(memory_interval, [this] { check_memory(); });
  if (resident_bytes_with_descendants(pid_) <= launch_.memory) return;
  stop("went over its memory limit of " + to_string(ByteSize{launch_.memory}));
}

void Child::check_exit() {
  // Until it is reaped, the child's id still names its group, so that what it has left running can be killed.
  siginfo_t ended{};
  if (pid_ == 0 || ::waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0) return;
  ::kill(-pid_, SIGKILL);
  ::waitpid(std::exchange(pid_, 0), nullptr, WNOHANG);

  if (!exit_.was_stopped) {
    if (ended.si_code == CLD_EXITED) exit_.status = ended.si_status;
    else exit_.set_signal(ended.si_status);
  }
  finish();
}

void Child::finish() {
  for (Capture* capture : {&output_, &errors_}) {
    while (capture->read_some()) {
    }
    capture->reading.reset();
  }
  for (Subscription* subscription : {&exit_signal_, &deadline_, &memory_check_}) subscription->reset();
  exit_.output = std::move(output_.text);
  exit_.errors = std::move(errors_.text);
  std::exchange(on_exit_, {})(std::move(exit_));
}

}  // namespace tflpipe::daemon
