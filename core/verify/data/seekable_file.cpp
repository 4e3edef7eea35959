#include "verify/data/seekable_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace tflpipe::data {
namespace {

files::Descriptor open_nameless_file() {
  const std::string folder_name = std::filesystem::temp_directory_path();
  std::string name = folder_name + "/tflpipe-XXXXXX";
  files::Descriptor file = files::Descriptor::adopt(mkostemp(name.data(), O_CLOEXEC), folder_name);
  unlink(name.c_str());
  return file;
}

std::string read_at(const files::Descriptor& file, std::uint64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = pread(file.number(), bytes.data() + done, count - done, static_cast<off_t>(offset + done));
    if (got < 0) throw Error(fmt::format("cannot read the data file: {}", std::strerror(errno)));
    if (got == 0) throw UsageError("the data file ends early");
    done += got;
  }
  return bytes;
}

}  // namespace

files::Descriptor open_data_file(const std::string& path) try {
  return files::Descriptor::regular_file(path);
} catch (const files::FileError& error) {
  throw UsageError(error.what());
}

SeekableFile::SeekableFile(std::string path) : path_(std::move(path)), size_(open_data_file(path_).size()) {}

SeekableFile::SeekableFile() : temporary_(open_nameless_file()) {}

std::string SeekableFile::read(std::uint64_t offset, std::size_t count) const {
  return temporary_ ? read_at(*temporary_, offset, count) : read_at(open_data_file(path_), offset, count);
}

void SeekableFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put = write(temporary_.value().number(), bytes.data(), bytes.size());
    if (put < 0) throw Error(fmt::format("cannot write a temporary file: {}", std::strerror(errno)));
    bytes.remove_prefix(put);
    size_ += put;
  }
}

}  // namespace tflpipe::data
