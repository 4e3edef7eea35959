#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/export.h"

namespace tflpipe {

/// Immutable bytes. Copies and slices share one buffer.
class TFLPIPE_API Bytes {
 public:
  Bytes() = default;
  /// A view that keeps `owner` alive.
  Bytes(std::shared_ptr<const void> owner, std::span<const std::byte> view) : owner_(std::move(owner)), view_(view) {}
  static Bytes copy_of(std::span<const std::byte> bytes);  ///< Aligned for any element type.
  static Bytes copy_of(std::string_view text);

  const std::byte* data() const { return view_.data(); }     ///< The first byte.
  std::size_t size() const { return view_.size(); }          ///< How many there are.
  bool empty() const { return view_.empty(); }               ///< Whether there are none.
  std::span<const std::byte> span() const { return view_; }  ///< Valid while any copy lives.
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }  ///< As characters.
  /// Throws if the range is not inside these bytes.
  Bytes slice(std::size_t offset, std::size_t length) const;

  /// Compares contents.
  bool operator==(const Bytes& other) const;

 private:
  friend class Array;
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> view_;
};

/// A 64-bit hash of the contents, the same on every run.
TFLPIPE_API std::uint64_t content_hash(std::span<const std::byte> bytes);

/// An amount of memory.
struct TFLPIPE_API ByteSize {
  std::int64_t bytes = 0;

  /// Reads `4096`, `256KiB`, `1.5 MiB`, `64K` (binary) or `2MB` (decimal).
  static std::optional<ByteSize> parse(std::string_view text);
  bool operator==(const ByteSize&) const = default;
};

/// Three significant digits and a binary unit, such as `72.0 KiB`.
TFLPIPE_API std::string to_string(ByteSize size);

}  // namespace tflpipe
