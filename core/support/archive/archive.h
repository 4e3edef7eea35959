#pragma once

// Archives, through libarchive. No entry ever reaches the disk under its own name.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tflpipe/bytes.h"

namespace tflpipe::archive {

struct Entry {
  std::string name;
  /// As the archive states it; 0 if it does not.
  std::int64_t size = 0;
};

enum class Format : std::uint8_t {
  /// By its directory, as Python and Java read one.
  Zip,
  /// A zip, or a tar that may be compressed.
  Any,
};

/// Goes through the regular files of an archive. Throws ModelError for one that is damaged, has an entry longer than it
/// states or more than 100,000 entries, or unpacks to more than `limit` bytes.
class Reader {
 public:
  /// The bytes must outlive the reader.
  Reader(std::span<const std::byte> file, Format format, std::int64_t limit);
  Reader(int descriptor, Format format, std::int64_t limit);
  ~Reader();

  /// False if the file is no archive of that format.
  bool is_open() const;
  /// Leaves out the files of attributes that macOS adds.
  std::optional<Entry> next();
  /// The next piece of the present entry, valid until the next call; empty at its end.
  std::string_view read();
  /// Where in the file the first entry's data begins, once `next` has been called.
  std::int64_t first_data_offset() const;
  /// `start` and then the rest of the present entry.
  Bytes read_rest(std::string start = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct File {
  std::string name;
  Bytes contents;
};

/// A zip of `count` files, stored as they are. Each is asked for in turn, so that only one need exist at a time.
Bytes write_zip(std::size_t count, const std::function<File(std::size_t index)>& file);

}  // namespace tflpipe::archive
