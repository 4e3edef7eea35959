#include "support/archive/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/archive/utf8_locale.h"
#include "tflpipe/error.h"

namespace tflpipe::archive {
namespace {

using Handle = std::unique_ptr<::archive, decltype(&archive_free)>;

constexpr int max_entries = 100'000;
constexpr std::size_t piece_bytes = std::size_t{1} << 16;

std::string reason_of(const Handle& handle) {
  const char* reason = archive_error_string(handle.get());
  const std::string_view text = reason == nullptr ? "no reason is given" : reason;
  return printable(text.substr(0, text.find('\n')));
}

Bytes owning(std::string text) {
  const auto owner = std::make_shared<std::string>(std::move(text));
  return {owner, std::as_bytes(std::span(*owner))};
}

}  // namespace

struct Reader::State {
  State(Format format, std::int64_t limit) : limit(limit) {
    if (format == Format::Zip) {
      archive_read_support_format_zip_seekable(handle.get());
      return;
    }
    for (const auto support :
         {archive_read_support_filter_gzip, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
          archive_read_support_filter_zstd, archive_read_support_format_tar, archive_read_support_format_zip}) {
      support(handle.get());
    }
  }

  [[noreturn]] void refuse() const { throw ModelError("the archive is truncated or damaged: " + reason_of(handle)); }
  [[noreturn]] void refuse_entry(std::string_view reason) const {
    throw ModelError(fmt::format("the archive is truncated or damaged in '{}': {}", printable(name), reason));
  }

  void count(std::int64_t& total, std::int64_t bytes) const {
    if (bytes > limit - total)
      throw ModelError("the archive unpacks to more than the limit of " + to_string(ByteSize{limit}));
    total += bytes;
  }

  Utf8Locale locale;
  Handle handle{archive_read_new(), archive_free};
  std::int64_t limit;
  /// What entries state refuses a large archive at once; what they give catches one that lies.
  std::int64_t stated = 0;
  std::int64_t given = 0;
  int entries = 0;
  /// Of the present entry; how much it has yet to give is unknown if it states no size.
  std::string name;
  std::optional<std::int64_t> left;
  std::int64_t first_data_offset = 0;
  bool is_open = false;
  bool is_empty_zip = false;
  std::array<char, piece_bytes> piece{};
};

Reader::Reader(std::span<const std::byte> file, Format format, std::int64_t limit)
    : state_(std::make_unique<State>(format, limit)) {
  state_->is_empty_zip =
      std::string_view(reinterpret_cast<const char*>(file.data()), file.size()).starts_with("PK\5\6");
  state_->is_open = archive_read_open_memory(state_->handle.get(), file.data(), file.size()) == ARCHIVE_OK;
}

Reader::Reader(int descriptor, Format format, std::int64_t limit) : state_(std::make_unique<State>(format, limit)) {
  state_->is_open = archive_read_open_fd(state_->handle.get(), descriptor, piece_bytes) == ARCHIVE_OK;
}

Reader::~Reader() = default;

bool Reader::is_open() const { return state_->is_open; }

std::optional<Entry> Reader::next() {
  // A zip with no entries is its end record alone, which libarchive does not recognise.
  if (state_->is_empty_zip) return std::nullopt;
  if (!is_open()) state_->refuse();
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(state_->handle.get(), &entry);
    if (status == ARCHIVE_EOF) return std::nullopt;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) state_->refuse();
    if (++state_->entries > max_entries)
      throw ModelError(fmt::format("the archive has more than {} entries", max_entries));
    if (state_->entries == 1) state_->first_data_offset = archive_filter_bytes(state_->handle.get(), 0);
    const std::int64_t size = std::max<std::int64_t>(archive_entry_size(entry), 0);
    state_->count(state_->stated, size);
    const char* stored_name = archive_entry_pathname(entry);
    const std::string name = stored_name == nullptr ? "(a name that cannot be shown)" : stored_name;
    state_->name = name;
    state_->left = archive_entry_size_is_set(entry) != 0 ? std::optional(size) : std::nullopt;
    if (archive_entry_filetype(entry) == AE_IFREG && !name.substr(name.rfind('/') + 1).starts_with("._"))
      return Entry{name, size};
  }
}

std::string_view Reader::read() {
  const la_ssize_t count = archive_read_data(state_->handle.get(), state_->piece.data(), state_->piece.size());
  if (count < 0) state_->refuse_entry(reason_of(state_->handle));
  if (state_->left && count > *state_->left) state_->refuse_entry("it is longer than it states");
  if (state_->left) *state_->left -= count;
  state_->count(state_->given, count);
  return {state_->piece.data(), static_cast<std::size_t>(count)};
}

std::int64_t Reader::first_data_offset() const { return state_->first_data_offset; }

Bytes Reader::read_rest(std::string start) {
  for (std::string_view piece = read(); !piece.empty(); piece = read()) start += piece;
  return owning(std::move(start));
}

Bytes write_zip(std::size_t count, const std::function<File(std::size_t index)>& file) {
  const Utf8Locale locale;
  std::string zip;
  const Handle handle(archive_write_new(), archive_free);
  const auto check = [&](la_ssize_t status) {
    if (status < 0) throw Error("cannot make a zip: " + reason_of(handle));
  };
  const auto append = [](::archive*, void* text, const void* bytes, std::size_t size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  check(archive_write_set_format_zip(handle.get()));
  check(archive_write_zip_set_compression_store(handle.get()));
  check(archive_write_set_bytes_per_block(handle.get(), 0));
  check(archive_write_open(handle.get(), &zip, nullptr, append, nullptr));
  for (std::size_t index = 0; index < count; ++index) {
    const auto [name, contents] = file(index);
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(contents));
    check(archive_write_header(handle.get(), entry.get()));
    check(archive_write_data(handle.get(), contents.data(), contents.size()));
  }
  check(archive_write_close(handle.get()));
  return owning(std::move(zip));
}

}  // namespace tflpipe::archive
