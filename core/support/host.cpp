#include "support/host.h"

#include <link.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>

namespace tflpipe::host {
namespace {

template <class Record>
std::optional<Record> read_at(std::ifstream& file, std::uint64_t offset) {
  Record record{};
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&record), sizeof record);
  return file ? std::optional(record) : std::nullopt;
}

}  // namespace

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void prefer_huge_pages(std::span<std::byte> memory) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  // From here on, faulting memory in by the small page takes longer than filling it.
  if (memory.size() < 16 * huge_page) return;
  const std::size_t skip = -std::bit_cast<std::uintptr_t>(memory.data()) % huge_page;
  madvise(memory.data() + skip, memory.size() - huge_page, MADV_HUGEPAGE);
}

void grow_heap_in_huge_pages() {
  // Room for two samples of a phone's detector. The threshold is glibc's greatest.
  constexpr std::size_t reserve = std::size_t{256} << 20;
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 * reserve);
  mallopt(M_TOP_PAD, reserve);
  void* const start = sbrk(0);
  void* volatile grown = std::malloc(std::size_t{1} << 20);
  std::free(grown);
  madvise(start, static_cast<char*>(sbrk(0)) - static_cast<char*>(start), MADV_HUGEPAGE);
  mallopt(M_TOP_PAD, 1 << 20);
}

bool is_incomplete_library(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = read_at<ElfW(Ehdr)>(file, 0);
  if (!header) return file.eof();
  if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phentsize != sizeof(ElfW(Phdr))) return false;
  for (std::size_t index = 0; index < header->e_phnum; ++index) {
    const auto segment = read_at<ElfW(Phdr)>(file, header->e_phoff + index * sizeof(ElfW(Phdr)));
    if (!segment || (segment->p_filesz > 0 && !read_at<char>(file, segment->p_offset + segment->p_filesz - 1)))
      return true;
  }
  if (header->e_shnum == 0) return false;
  // The table of sections comes last, and is still zeros while a copy fills a file of full length.
  const auto last = read_at<ElfW(Shdr)>(file, header->e_shoff + (header->e_shnum - 1) * sizeof(ElfW(Shdr)));
  return !last || last->sh_type == SHT_NULL;
}

}  // namespace tflpipe::host
