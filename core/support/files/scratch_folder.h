#pragma once

#include <string>
#include <string_view>

namespace tflpipe::files {

/// A private folder among the system's temporary files, removed with all that it holds. Failures are FileErrors.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  std::string path(const std::string& name) const { return path_ + "/" + name; }
  void put(const std::string& name, std::string_view contents) const;

 private:
  std::string path_;
};

}  // namespace tflpipe::files
