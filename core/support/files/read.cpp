#include "support/files/read.h"

#include <fmt/core.h>

#include "tflpipe/array.h"

namespace tflpipe::files {

Bytes read_file(const std::string& path, std::size_t limit) {
  const Descriptor file = Descriptor::regular_file(path);
  const std::size_t size = file.size();
  if (size > limit) throw FileError("read", path, fmt::format("it has {} bytes, and the limit is {}", size, limit));

  // An array's memory is aligned, and in huge pages if it is large. It has rows, since one axis ends at 2 GiB.
  constexpr std::int64_t row = 64;
  Array memory = Array::uninitialized(DType::UInt8, {(static_cast<std::int64_t>(size) / row) + 1, row});
  if (file.read(memory.mutable_bytes().first(size)) != size || file.size() != size) {
    throw FileError("read", path, "it changed while it was being read");
  }
  return memory.bytes().slice(0, size);
}

}  // namespace tflpipe::files
