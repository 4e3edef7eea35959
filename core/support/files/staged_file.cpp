#include "support/files/staged_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <set>
#include <tuple>

#include "support/files/folder.h"

namespace tflpipe::files {
namespace {

namespace fs = std::filesystem;

// A hidden name is ".NAME.0123456789abcdef.tmp".
constexpr std::size_t random_digits = 16;
constexpr std::string_view hidden_suffix = ".tmp";

fs::path hidden_path(const fs::path& destination) {
  std::uint64_t random = 0;
  if (::getentropy(&random, sizeof random) != 0) throw FileError("write", destination, errno);
  const std::string name = destination.filename().string().substr(0, StagedFile::longest_name);
  return folder_of(destination) / fmt::format(".{}.{:0{}x}{}", name, random, random_digits, hidden_suffix);
}

// The disk starts on each stretch as soon as it is written, so that the last sync has little left to wait for.
void write_and_sync(int file, std::span<const std::span<const std::byte>> pieces, const std::string& shown_path) {
  constexpr std::size_t stretch = std::size_t{8} << 20;
  std::size_t written = 0;
  std::size_t started = 0;
  for (auto rest : pieces) {
    while (!rest.empty()) {
      const ssize_t count = ::write(file, rest.data(), std::min(rest.size(), stretch));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw FileError("write", shown_path, errno);
      rest = rest.subspan(count);
      written += count;
      if (written - started < stretch) continue;
      ::sync_file_range(file, started, written - started, SYNC_FILE_RANGE_WRITE);
      started = written;
    }
  }
  if (::fsync(file) != 0) throw FileError("write", shown_path, errno);
}

Descriptor create(const std::string& temporary, const std::string& shown_path) {
  try {
    return {temporary, O_WRONLY | O_CREAT | O_EXCL};
  } catch (const FileError& error) {
    throw FileError("write", shown_path, error.code());
  }
}

// File systems without owners or modes refuse these calls, and so does any for an owner that is not ours to give.
void take_over_access(int file, const std::string& replaced) {
  struct stat old{};
  if (::stat(replaced.c_str(), &old) != 0) return;
  if (::fchown(file, old.st_uid, old.st_gid) != 0) std::ignore = ::fchown(file, static_cast<uid_t>(-1), old.st_gid);
  ::fchmod(file, old.st_mode & ACCESSPERMS);
}

}  // namespace

// Delegating makes the object whole first, so its destructor removes the hidden file if writing throws.
StagedFile::StagedFile(std::string destination, std::span<const std::span<const std::byte>> pieces)
    : StagedFile(std::move(destination)) {
  stage(pieces, destination_);
}

StagedFile::StagedFile(std::string destination, std::span<const std::byte> contents, const std::string& neighbour)
    : StagedFile(std::move(destination)) {
  stage(std::span(&contents, 1), neighbour);
}

void StagedFile::stage(std::span<const std::span<const std::byte>> pieces, const std::string& neighbour) {
  make_folder(folder_of(neighbour));
  // What would make the rename fail is found now, before any other file of the set is committed.
  std::error_code error;
  const fs::file_status existing = fs::status(destination_, error);
  if (error == std::errc::filename_too_long || error == std::errc::not_a_directory)
    throw FileError("write", destination_, error.value());
  if (fs::is_directory(existing)) throw FileError("write", destination_, "it is a folder");
  // /dev/stdout may lead to a regular file, but it is the link that would be replaced.
  if (fs::is_other(existing) || folder_of(destination_) == "/dev")
    throw FileError("write", destination_, "it is not a regular file");

  temporary_ = hidden_path(neighbour);
  const Descriptor file = create(temporary_, destination_);
  take_over_access(file.number(), destination_);
  write_and_sync(file.number(), pieces, destination_);
}

StagedFile::StagedFile(std::string destination, std::span<const std::byte> contents)
    : StagedFile(std::move(destination), std::span(&contents, 1)) {}

StagedFile::StagedFile(std::string destination, std::string_view text)
    : StagedFile(std::move(destination), std::as_bytes(std::span(text))) {}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void StagedFile::commit(std::span<StagedFile> files) {
  if (files.empty()) return;
  for (const auto group : {files.first(files.size() - 1), files.last(1)}) {
    std::set<std::string> folders;
    for (StagedFile& file : group) {
      make_folder(folder_of(file.destination_));
      if (::rename(file.temporary_.c_str(), file.destination_.c_str()) != 0) {
        throw FileError("write", file.destination_, errno);
      }
      file.temporary_.clear();
      folders.insert(folder_of(file.destination_));
    }
    for (const std::string& folder : folders) sync_folder(folder);
  }
}

std::string_view StagedFile::intended_name(std::string_view hidden_name) {
  constexpr std::size_t tail = 1 + random_digits + hidden_suffix.size();
  if (hidden_name.size() <= 1 + tail || !hidden_name.starts_with('.') || !hidden_name.ends_with(hidden_suffix))
    return {};
  const std::size_t dot = hidden_name.size() - tail;
  const bool is_random = hidden_name.find_first_not_of("0123456789abcdef", dot + 1) == dot + 1 + random_digits;
  return hidden_name[dot] == '.' && is_random ? hidden_name.substr(1, dot - 1) : std::string_view();
}

}  // namespace tflpipe::files
