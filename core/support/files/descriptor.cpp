#include "support/files/descriptor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace tflpipe::files {
namespace {

struct stat status_of(int number, const std::string& path) {
  struct stat status{};
  if (::fstat(number, &status) != 0) throw FileError("read", path, errno);
  return status;
}

}  // namespace

FileError::FileError(std::string_view action, const std::string& path, std::string_view reason)
    : Error(fmt::format("cannot {} {}: {}", action, path, reason)) {}

FileError::FileError(std::string_view action, const std::string& path, int code)
    : FileError(action, path, std::generic_category().message(code)) {
  code_ = code;
}

Descriptor::Descriptor(std::string path, int flags)
    : path_(std::move(path)), number_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) throw FileError((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path_, errno);
}

Descriptor Descriptor::regular_file(const std::string& path) {
  // Opening a pipe would otherwise wait for a writer.
  Descriptor file(path, O_RDONLY | O_NONBLOCK);
  const mode_t mode = status_of(file.number_, path).st_mode;
  if (S_ISDIR(mode)) throw FileError("read", path, "it is a folder");
  if (!S_ISREG(mode)) throw FileError("read", path, "it is not a regular file");
  return file;
}

Descriptor Descriptor::adopt(int number, std::string name) {
  if (number < 0) throw FileError("open", name, errno);
  return {number, std::move(name)};
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::size_t Descriptor::size() const { return status_of(number_, path_).st_size; }

std::size_t Descriptor::read(std::span<std::byte> buffer) const {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = ::read(number_, buffer.data() + filled, buffer.size() - filled);
    if (count == 0) break;
    if (count > 0) filled += count;
    else if (errno != EINTR) throw FileError("read", path_, errno);
  }
  return filled;
}

}  // namespace tflpipe::files
