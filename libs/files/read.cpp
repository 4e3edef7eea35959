#include "files/read.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>

namespace tflpipe::files {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;

// Page faults are most of the cost of reading a cached file, and huge pages make 512 of them one.
void* allocate(std::size_t size) {
  const std::size_t alignment = size >= 2 * huge_page ? huge_page : cache_line;
  const std::size_t rounded = (size / alignment + 1) * alignment;
  void* memory = std::aligned_alloc(alignment, rounded);
  if (memory != nullptr && alignment == huge_page) ::madvise(memory, rounded, MADV_HUGEPAGE);
  return memory;
}

}  // namespace

Bytes read_file(const std::string& path, std::size_t limit) {
  const Descriptor file = Descriptor::regular_file(path);
  const std::size_t size = file.size();
  if (size > limit) throw FileError("read", path, fmt::format("it has {} bytes, and the limit is {}", size, limit));

  const std::shared_ptr<void> memory(allocate(size), std::free);
  if (!memory) throw FileError("read", path, ENOMEM);
  const std::span contents(static_cast<std::byte*>(memory.get()), size);
  if (file.read(contents) != size || file.size() != size) {
    throw FileError("read", path, "it changed while it was being read");
  }
  return {memory, contents};
}

}  // namespace tflpipe::files
