#include "files/staged_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <set>

namespace tflpipe::files {
namespace {

namespace fs = std::filesystem;

// A hidden name is ".NAME.0123456789abcdef.tmp", and must stay within the 255 bytes that file systems allow.
constexpr std::size_t longest_name = 200;
constexpr std::size_t random_digits = 16;
constexpr std::string_view hidden_suffix = ".tmp";

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path hidden_path(const fs::path& destination) {
  std::uint64_t random = 0;
  if (::getentropy(&random, sizeof random) != 0) throw FileError("write", destination, errno);
  const std::string name = destination.filename().string().substr(0, longest_name);
  return folder_of(destination) / fmt::format(".{}.{:0{}x}{}", name, random, random_digits, hidden_suffix);
}

void sync_folder(const std::string& folder) {
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  const Descriptor opened(folder, O_RDONLY | O_DIRECTORY);
  if (::fsync(opened.number()) != 0 && errno != EINVAL) throw FileError("sync", folder, errno);
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  if (folder_of(folder) != folder) make_folder(folder_of(folder));
  fs::create_directory(folder, error);
  if (error) throw FileError("make the folder", folder, error == std::errc::file_exists ? ENOTDIR : error.value());
  sync_folder(folder_of(folder));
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

}  // namespace

// Delegating makes the object whole first, so its destructor removes the hidden file if writing throws.
StagedFile::StagedFile(std::string destination, std::span<const std::span<const std::byte>> pieces)
    : StagedFile(std::move(destination)) {
  make_folder(folder_of(destination_));
  // What would make the rename fail is found now, before any other file of the set is committed.
  std::error_code error;
  const fs::file_status existing = fs::status(destination_, error);
  if (error == std::errc::filename_too_long) throw FileError("write", destination_, ENAMETOOLONG);
  if (fs::is_directory(existing)) throw FileError("write", destination_, "it is a folder");
  if (fs::is_other(existing)) throw FileError("write", destination_, "it is not a regular file");

  temporary_ = hidden_path(destination_);
  write_and_sync(create(temporary_, destination_).number(), pieces, destination_);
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
