#include "system/writers.h"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <filesystem>

#include "support/files/descriptor.h"
#include "system/file_systems.h"

namespace tflpipe::daemon {
namespace {

namespace fs = std::filesystem;

// Names are compared, since following the descriptors of other processes could hang on a dead share.
bool writes_to(const fs::path& process, const fs::path& file) {
  std::error_code error;
  for (fs::directory_iterator link(process / "fd", error); link != end(link); link.increment(error)) {
    std::error_code closed;
    if (fs::read_symlink(*link, closed) != file) continue;
    const fs::perms access = fs::symlink_status(*link, closed).permissions();
    if (!closed && (access & fs::perms::owner_write) != fs::perms::none) return true;
  }
  return false;
}

bool has_visible_writer(const std::string& path) {
  std::error_code error;
  const fs::path file = fs::canonical(path, error);
  if (error) return false;
  for (fs::directory_iterator process("/proc", error); process != end(process); process.increment(error)) {
    if (writes_to(*process, file)) return true;
  }
  return false;
}

}  // namespace

// A read lease is refused while the file is open for writing. NFS and SMB refuse one for reasons of their own too.
std::optional<bool> kernel_knows_writer(const std::string& path) try {
  if (has_remote_leases(path)) return std::nullopt;
  const files::Descriptor file = files::Descriptor::regular_file(path);
  // A writer that comes during the lease raises a signal, and this one is ignored by default.
  ::fcntl(file.number(), F_SETSIG, SIGURG);
  if (::fcntl(file.number(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN ? std::optional(true) : std::nullopt;
  ::fcntl(file.number(), F_SETLEASE, F_UNLCK);
  return false;
} catch (const files::FileError& error) {
  // A file server on this machine holds a write lease for its client.
  return error.code() == EWOULDBLOCK ? std::optional(true) : std::nullopt;
}

bool has_writer(const std::string& path, bool events_tell_of_writer) {
  const std::optional<bool> answer = kernel_knows_writer(path);
  return answer ? *answer : events_tell_of_writer || has_visible_writer(path);
}

}  // namespace tflpipe::daemon
