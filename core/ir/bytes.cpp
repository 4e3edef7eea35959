#include "tflpipe/bytes.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>

#include "tflpipe/array.h"
#include "tflpipe/error.h"

namespace tflpipe {

Bytes Bytes::copy_of(std::span<const std::byte> bytes) {
  // In rows, since one dimension ends at 2^31.
  constexpr std::int64_t row = 16;
  Array copy = Array::uninitialized(DType::UInt8, {(static_cast<std::int64_t>(bytes.size()) + row - 1) / row, row});
  std::copy_n(bytes.data(), bytes.size(), copy.mutable_bytes().data());
  return copy.bytes().slice(0, bytes.size());
}

Bytes Bytes::copy_of(std::string_view text) { return copy_of(std::as_bytes(std::span(text))); }

Bytes Bytes::slice(std::size_t offset, std::size_t length) const {
  if (offset > size() || length > size() - offset) {
    throw ModelError(fmt::format("{} bytes at offset {} lie outside the {} that there are", length, offset, size()));
  }
  return {owner_, view_.subspan(offset, length)};
}

bool Bytes::operator==(const Bytes& other) const {
  return size() == other.size() &&
         (empty() || data() == other.data() || std::memcmp(data(), other.data(), size()) == 0);
}

std::uint64_t content_hash(std::span<const std::byte> bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::optional<ByteSize> ByteSize::parse(std::string_view text) {
  double amount = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), amount, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;
  std::string unit;
  for (const unsigned char letter : text.substr(rest - text.data())) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  constexpr double kibi = 1024;
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                                             {"b", 1},
                                                                             {"k", kibi},
                                                                             {"kib", kibi},
                                                                             {"kb", 1e3},
                                                                             {"m", kibi * kibi},
                                                                             {"mib", kibi * kibi},
                                                                             {"mb", 1e6},
                                                                             {"g", kibi * kibi * kibi},
                                                                             {"gib", kibi * kibi * kibi},
                                                                             {"gb", 1e9}});
  const auto* found = std::ranges::find(units, unit, &std::pair<std::string_view, double>::first);
  if (found == units.end() || !(amount >= 0 && amount * found->second < 0x1p62)) return std::nullopt;
  if (found->second == 1 && amount != std::floor(amount)) return std::nullopt;
  return ByteSize{static_cast<std::int64_t>(amount * found->second)};
}

std::string to_string(ByteSize size) {
  auto amount = static_cast<double>(size.bytes);
  if (std::abs(amount) < 1024) return fmt::format("{} B", size.bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (amount /= 1024; std::abs(amount) >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  const int decimals = std::abs(amount) < 9.995 ? 2 : std::abs(amount) < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f} {}", amount, decimals, units[unit]);
}

}  // namespace tflpipe
