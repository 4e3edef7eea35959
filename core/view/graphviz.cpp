// Graphviz runs as a child, since loading its libraries would slow the start of every command.

#include "view/graphviz.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "support/files/child.h"
#include "support/files/descriptor.h"
#include "tflpipe/error.h"

namespace tflpipe::view {
namespace {

/// A nameless file for one of the child's streams. Unlike a pipe, it cannot fill up.
class Stream {
 public:
  explicit Stream(std::string_view contents = {})
      : file_(std::tmpfile(), [](std::FILE* file) { return std::fclose(file); }) {
    if (!file_ || write(number(), contents.data(), contents.size()) != std::ssize(contents)) {
      throw Error(fmt::format("cannot write a temporary file for Graphviz: {}", std::strerror(errno)));
    }
    lseek(number(), 0, SEEK_SET);
  }

  int number() const { return fileno(file_.get()); }
  std::string contents() const {
    std::string text(lseek(number(), 0, SEEK_END), '\0');
    if (pread(number(), text.data(), text.size(), 0) != std::ssize(text)) throw Error("cannot read Graphviz's output");
    return text;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace

std::string run_graphviz(const std::string& dot, const std::string& format, int most_seconds) {
  const std::array<Stream, 3> streams{Stream(dot), Stream(), Stream()};
  int status = 0;
  try {
    status = files::run_child({"dot", "-T" + format}, {streams[0].number(), streams[1].number(), streams[2].number()},
                              most_seconds);
  } catch (const files::FileError& error) {
    throw Error(std::string(error.what()) + "; drawings need Graphviz");
  }
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    throw Error(fmt::format("Graphviz did not lay the graph out in {} seconds; the pass extract can cut out a part",
                            most_seconds));
  }
  if (status != 0) throw Error("Graphviz failed: " + printable(streams[STDERR_FILENO].contents()));
  return streams[STDOUT_FILENO].contents();
}

}  // namespace tflpipe::view
