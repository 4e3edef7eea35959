#include "support/files/folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "support/files/descriptor.h"

namespace tflpipe::files {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  if (folder_of(folder) != folder) make_folder(folder_of(folder));
  fs::create_directory(folder, error);
  if (error) throw FileError("make the folder", folder, error == std::errc::file_exists ? ENOTDIR : error.value());
  sync_folder(folder_of(folder));
}

void sync_folder(const fs::path& folder) {
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  const Descriptor opened(folder, O_RDONLY | O_DIRECTORY);
  if (::fsync(opened.number()) != 0 && errno != EINVAL) throw FileError("sync", folder, errno);
}

}  // namespace tflpipe::files
