#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tflpipe::daemon {

/// What changes whenever a file's contents may have. The change time and the inode catch a replacement that keeps
/// the size and the modification time, as `cp -p` and `rsync -t` can.
struct FileStamp {
  std::int64_t size = -1;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;
  std::int64_t inode = 0;

  bool operator==(const FileStamp&) const = default;
};

/// Absent unless the path is a regular file or a link to one.
std::optional<FileStamp> stamp_of(const std::string& path);

/// The digest of a file, or nothing if it cannot be read.
std::string content_of(const std::string& path);

/// Whether `path` lies below `folder`. Both are absolute and normal.
bool is_inside(std::string_view path, std::string_view folder);
/// Whether `path` is, or lies in, one of `folders` that is itself below `root`.
bool is_among(const std::vector<std::string>& folders, const std::string& path, const std::string& root);
std::string_view file_name(std::string_view path);
std::string parent_folder(std::string_view path);

struct FileTree {
  struct File {
    std::string path;
    FileStamp stamp;
  };
  std::vector<File> files;
  /// What else the folders held, besides folders.
  std::vector<std::string> others{};
  /// The first reason that a folder could not be listed.
  std::string problem{};
};

/// Chooses by absolute path.
using PathFilter = std::function<bool(const std::string&)>;

/// The files below `root`, in no order. Links to folders are not followed. `enter` is asked before a folder is listed.
FileTree list_files(const std::string& root, const PathFilter& enter, const PathFilter& take);

}  // namespace tflpipe::daemon
