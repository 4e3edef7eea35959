#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <utility>

namespace tflpipe::cli {

/// The files that a command reads. They are known by device and inode, so that no link or spelling hides one.
class InputFiles {
 public:
  /// A path that leads to no regular file is passed over.
  void add(const std::string& path);
  template <class Paths>
  void add_all(const Paths& paths) {
    for (const std::string& path : paths) add(path);
  }

  bool contains(const std::string& path) const;
  /// Throws UsageError if `path` leads to one of them.
  void refuse_to_overwrite(const std::string& path) const;

 private:
  std::map<std::pair<dev_t, ino_t>, std::string> paths_;
};

}  // namespace tflpipe::cli
