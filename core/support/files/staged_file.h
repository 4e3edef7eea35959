#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "support/files/descriptor.h"

namespace tflpipe::files {

/// A file that appears whole or not at all, even across a power cut. Its contents wait on disk, under a hidden name
/// in the destination's folder, until it is committed; they are removed if it is dropped. A file that it
/// replaces passes on its mode and, where that is allowed, its owner. Failures are FileErrors.
class StagedFile {
 public:
  /// How much of a name a hidden one keeps, to stay within the 255 bytes that file systems allow.
  static constexpr std::size_t longest_name = 200;

  /// Makes any missing folders, then writes and syncs the pieces.
  StagedFile(std::string destination, std::span<const std::span<const std::byte>> pieces);
  StagedFile(std::string destination, std::span<const std::byte> contents);
  StagedFile(std::string destination, std::string_view text);
  /// Waits under a hidden name for `neighbour` instead. A sub-folder that it is bound for is made when it is committed.
  StagedFile(std::string destination, std::span<const std::byte> contents, const std::string& neighbour);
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
  void stage(std::span<const std::span<const std::byte>> pieces, const std::string& neighbour);

  std::string destination_;
  std::string temporary_;
};

}  // namespace tflpipe::files
