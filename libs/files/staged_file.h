#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "files/descriptor.h"

namespace tflpipe::files {

/// A file that appears whole or not at all, even across a power cut. Its contents wait on disk, under a hidden name
/// in the destination's folder, until it is committed; they are removed if it is dropped. Failures are FileErrors.
class StagedFile {
 public:
  /// Makes any missing folders, then writes and syncs the pieces.
  StagedFile(std::string destination, std::span<const std::span<const std::byte>> pieces);
  StagedFile(std::string destination, std::span<const std::byte> contents);
  StagedFile(std::string destination, std::string_view text);
  StagedFile(StagedFile&& other) noexcept
      : destination_(std::move(other.destination_)), temporary_(std::exchange(other.temporary_, {})) {}
  StagedFile& operator=(StagedFile&&) = delete;
  ~StagedFile();

  const std::string& destination() const { return destination_; }
  /// Renames the file to its destination and syncs the folder.
  void commit() { commit(std::span(this, 1)); }
  /// Commits in order, with fewer syncs. Whenever the last file is there, so are the others.
  static void commit(std::span<StagedFile> files);

  /// The name of the file that a hidden name was made for (cut short if very long), or nothing for any other name.
  /// It finds what a killed process has left.
  static std::string_view intended_name(std::string_view hidden_name);

 private:
  explicit StagedFile(std::string destination) : destination_(std::move(destination)) {}

  std::string destination_;
  std::string temporary_;
};

}  // namespace tflpipe::files
