#pragma once

// XXH3-128 digests as 32 hexadecimal digits, as `xxh128sum` prints them.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace tflpipe::files {

std::string digest(std::span<const std::byte> bytes);
std::string digest(std::string_view text);
/// The digest of the pieces joined.
std::string digest(std::span<const std::span<const std::byte>> pieces);
/// Reads in constant memory. Throws FileError.
std::string digest_of_file(const std::string& path);

}  // namespace tflpipe::files
