#include "pipeline/python/plugin.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cstring>

#include "pipeline/python/passes.h"
#include "support/files/child.h"
#include "tflpipe/installation.h"

namespace tflpipe::python {
namespace {

/// Python, with one plugin loaded.
class PluginProcess {
 public:
  explicit PluginProcess(std::string file) : file_(std::move(file)) {}
  PluginProcess(const PluginProcess&) = delete;
  PluginProcess& operator=(const PluginProcess&) = delete;
  ~PluginProcess() { stop(); }

  /// A `ChannelLoan`. A crash costs one model of a batch, since the next starts Python again.
  void lend(const std::function<void(Channel&)>& work) {
    const std::scoped_lock lock(turn_);
    try {
      if (!channel_) start();
      work(channel_.value());
    } catch (const Error&) {
      if (!channel_ || !channel_->is_broken()) throw;
      const int status = stop();
      throw Error(fmt::format("{} ended {} while running {}", printable(files::python_program()),
                              WIFSIGNALED(status) ? fmt::format("by a signal ({})", strsignal(WTERMSIG(status)))
                                                  : fmt::format("with status {}", WEXITSTATUS(status)),
                              printable(file_)));
    }
  }

  /// What the plugin said of itself as it was loaded.
  const Message& declaration() const { return declaration_; }

 private:
  void start() {
    const std::string script = data_folder() + "/python/tflpipe/_plugin_process.py";
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    files::Descriptor ours = files::Descriptor::adopt(ends[0], "a socket to Python");
    try {
      const files::Descriptor theirs = files::Descriptor::adopt(ends[1], "a socket to Python");
      // What a plugin prints must not end up in a report on the standard output.
      child_ = files::start_child({files::python_program(), "-B", "-u", script, file_},
                                  {theirs.number(), STDERR_FILENO, STDERR_FILENO});
    } catch (const files::FileError& error) {
      throw Error(fmt::format("{}; for the plugin {}, set TFLPIPE_PYTHON to a Python that has NumPy", error.what(),
                              printable(file_)));
    }
    Message request;
    request.body = Value::Map{{"call", "load"}};
    declaration_ = channel_.emplace(std::move(ours)).call(request);
  }

  // Python ends when its socket is closed.
  int stop() {
    if (!channel_) return 0;
    channel_.reset();
    return files::wait_for(child_);
  }

  std::string file_;
  std::mutex turn_;
  std::optional<Channel> channel_;
  pid_t child_ = 0;
  Message declaration_;
};

}  // namespace

bool is_plugin(const std::string& file) { return boost::iends_with(file, ".py"); }

std::vector<std::string> load_plugin(const std::string& file, Registry& registry) {
  const auto process = std::make_shared<PluginProcess>(file);
  process->lend([](Channel& /*started*/) {});
  const Message& declaration = process->declaration();
  add_passes(registry, declaration["result"]["passes"], [process](const auto& work) { process->lend(work); });
  return declaration.paths(declaration["result"]["imports"]);
}

}  // namespace tflpipe::python
