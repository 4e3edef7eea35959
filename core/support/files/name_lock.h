#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "support/files/descriptor.h"

namespace tflpipe::files {

/// The sole right, among threads and processes, to stage and replace the files of a folder whose names agree with
/// `path`'s up to the first dot: m.tflite, m.h and m.report.json. It is a hidden file that goes with its holder, or
/// with the next one if that was killed.
class NameLock {
 public:
  /// Makes any missing folders, and waits for its turn. Throws FileError.
  explicit NameLock(const std::string& path);
  NameLock(const NameLock&) = delete;
  NameLock& operator=(const NameLock&) = delete;
  ~NameLock();

 private:
  std::string file_;
  Descriptor held_;
};

/// Removes what killed holders of these paths' locks had staged. Lists each folder once.
void remove_abandoned_files(const std::vector<std::string>& paths);

/// Writes a file that belongs to no set, whole or not at all, and clears up after earlier tries. Throws FileError.
void replace_file(const std::string& path, std::span<const std::byte> contents);

}  // namespace tflpipe::files
