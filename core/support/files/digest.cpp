#include "support/files/digest.h"

#include <fmt/core.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <array>

#include "support/files/descriptor.h"

namespace tflpipe::files {
namespace {

class Hasher {
 public:
  Hasher() { XXH3_128bits_reset(&state_); }
  void add(std::span<const std::byte> bytes) { XXH3_128bits_update(&state_, bytes.data(), bytes.size()); }
  std::string hex() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  XXH3_state_t state_{};
};

}  // namespace

std::string digest(std::span<const std::span<const std::byte>> pieces) {
  Hasher hasher;
  for (const auto piece : pieces) hasher.add(piece);
  return hasher.hex();
}

std::string digest(std::span<const std::byte> bytes) { return digest(std::span(&bytes, 1)); }

std::string digest(std::string_view text) { return digest(std::as_bytes(std::span(text))); }

std::string digest_of_file(const std::string& path) {
  const Descriptor file = Descriptor::regular_file(path);
  Hasher hasher;
  std::array<std::byte, 65536> buffer;
  while (const std::size_t count = file.read(buffer)) hasher.add(std::span(buffer).first(count));
  return hasher.hex();
}

}  // namespace tflpipe::files
