#include "commands/standard_streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "support/files/descriptor.h"

namespace tflpipe::commands {

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open(2) takes the lowest free number.
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void flush_standard_output() {
  if (std::fflush(stdout) != 0) throw files::FileError("write", "the standard output", errno);
  if (std::ferror(stdout) != 0) throw files::FileError("write", "the standard output", "it is full or closed");
}

}  // namespace tflpipe::commands
