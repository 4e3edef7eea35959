#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/files/descriptor.h"

namespace tflpipe::data {

/// Throws UsageError, since the user named the file.
files::Descriptor open_data_file(const std::string& path);

/// Bytes on disk that any number of threads can read.
class SeekableFile {
 public:
  /// A user's file. It is open only while it is read, as a folder may hold more files than a process can open.
  explicit SeekableFile(std::string path);
  /// An empty temporary file.
  SeekableFile();

  std::uint64_t size() const { return size_; }
  std::string read(std::uint64_t offset, std::size_t count) const;
  /// Only for a temporary file.
  void append(std::string_view bytes);

 private:
  std::string path_;
  std::optional<files::Descriptor> temporary_;
  std::uint64_t size_ = 0;
};

}  // namespace tflpipe::data
