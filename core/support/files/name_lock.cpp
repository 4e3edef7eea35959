#include "support/files/name_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <set>

#include "support/files/folder.h"
#include "support/files/staged_file.h"

namespace tflpipe::files {
namespace {

namespace fs = std::filesystem;

std::string shared_start(std::string_view name) {
  return std::string(name.substr(0, std::min(name.find('.', 1), StagedFile::longest_name)));
}

Descriptor take_lock(const std::string& file, const std::string& shown_path) {
  make_folder(folder_of(file));
  while (true) {
    const int number = ::open(file.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (number < 0) throw FileError("write", shown_path, errno);
    Descriptor lock = Descriptor::adopt(number, file);
    // Whoever may write to the folder must be able to wait for it, whatever our umask.
    ::fchmod(number, 0666);
    if (::flock(number, LOCK_EX) != 0) {
      if (errno == EINTR) continue;
      // A file system without locks still takes products.
      return lock;
    }
    // The holder before us removed the file as it left, and a third may have made it anew.
    struct stat held{};
    struct stat named{};
    if (::fstat(number, &held) == 0 && ::stat(file.c_str(), &named) == 0 && held.st_ino == named.st_ino) return lock;
  }
}

}  // namespace

NameLock::NameLock(const std::string& path)
    : file_(folder_of(path) / fmt::format(".{}.tflpipe-lock", shared_start(fs::path(path).filename().string()))),
      held_(take_lock(file_, path)) {}

NameLock::~NameLock() { ::unlink(file_.c_str()); }

void remove_abandoned_files(const std::vector<std::string>& paths) {
  std::map<fs::path, std::set<std::string>> starts;
  for (const fs::path path : paths) starts[folder_of(path)].insert(shared_start(path.filename().string()));
  for (const auto& [folder, ours] : starts) {
    std::map<std::string, std::vector<fs::path>> staged;
    std::error_code unlisted;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unlisted)) {
      const std::string start = shared_start(StagedFile::intended_name(entry.path().filename().string()));
      if (ours.contains(start)) staged[start].push_back(entry.path());
    }
    for (const auto& [start, hidden] : staged) {
      try {
        // A writer that is still alive has renamed or removed its files by the time that we get the lock.
        const NameLock lock(folder / start);
        for (const fs::path& file : hidden) ::unlink(file.c_str());
      } catch (const FileError&) {
        // Whoever writes there next reports the folder as unwritable.
        break;
      }
    }
  }
}

void replace_file(const std::string& path, std::span<const std::byte> contents) {
  remove_abandoned_files({path});
  const NameLock lock(path);
  StagedFile(path, contents).commit();
}

}  // namespace tflpipe::files
