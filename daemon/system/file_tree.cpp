#include "system/file_tree.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "support/files/descriptor.h"
#include "support/files/digest.h"

namespace tflpipe::daemon {
namespace {

// Wraps for dates past 2262, which only have to differ.
std::int64_t nanoseconds(const timespec& time) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000U + time.tv_nsec);
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileStamp{status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim),
                   static_cast<std::int64_t>(status.st_ino)};
}

std::string content_of(const std::string& path) {
  try {
    return files::digest_of_file(path);
  } catch (const files::FileError&) {
    return {};
  }
}

bool is_inside(std::string_view path, std::string_view folder) {
  return path.size() > folder.size() && path.starts_with(folder) && (folder == "/" || path[folder.size()] == '/');
}

bool is_among(const std::vector<std::string>& folders, const std::string& path, const std::string& root) {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return is_inside(folder, root) && (path == folder || is_inside(path, folder));
  });
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string parent_folder(std::string_view path) { return std::filesystem::path(path).parent_path(); }

FileTree list_files(const std::string& root, const PathFilter& enter, const PathFilter& take) {
  FileTree tree;
  for (std::vector folders{root}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    if (!enter(folder)) continue;

    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
      const std::string& path = entry->path().native();
      std::error_code vanished;
      if (!entry->is_symlink(vanished) && entry->is_directory(vanished)) folders.push_back(path);
      else if (const auto stamp = take(path) ? stamp_of(path) : std::nullopt) tree.files.push_back({path, *stamp});
      else tree.others.push_back(path);
    }
    const bool was_removed = folder != root && error == std::errc::no_such_file_or_directory;
    if (error && !was_removed && tree.problem.empty())
      tree.problem = files::FileError("list", folder, error.value()).what();
  }
  return tree;
}

}  // namespace tflpipe::daemon
