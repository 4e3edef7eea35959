#include "attachments.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <array>
#include <memory>

#include "tflpipe/error.h"

#include "files/utf8_locale.h"

namespace tflpipe::edit {
namespace {

constexpr std::size_t max_unpacked_bytes = std::size_t{1} << 30;

la_ssize_t checked(la_ssize_t result, archive* handle) {
  if (result >= 0) return result;
  const char* cause = archive_error_string(handle);
  throw ModelError(fmt::format("the zip of attached files: {}", printable(cause != nullptr ? cause : "it is damaged")));
}

la_ssize_t append_to_string(archive* /*handle*/, void* text, const void* data, std::size_t size) {
  static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

std::vector<Metadata> read_attachments(const Bytes& zip) {
  std::vector<Metadata> files;
  if (zip.empty()) return files;
  const files::Utf8Locale utf8;
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(), archive_read_free);
  archive_read_support_format_zip_seekable(reader.get());
  checked(archive_read_open_memory(reader.get(), zip.data(), zip.size()), reader.get());
  std::size_t total = 0;
  archive_entry* entry = nullptr;
  while (checked(archive_read_next_header(reader.get(), &entry), reader.get()) != ARCHIVE_EOF) {
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_pathname(entry) == nullptr) continue;
    std::string contents;
    std::array<char, 1 << 16> buffer;
    while (const la_ssize_t count =
               checked(archive_read_data(reader.get(), buffer.data(), buffer.size()), reader.get())) {
      contents.append(buffer.data(), count);
      total += count;
      if (total > max_unpacked_bytes) throw ModelError("the attached files unpack to more than 1 GiB");
    }
    files.push_back({archive_entry_pathname(entry), Bytes::copy_of(contents)});
  }
  return files;
}

Bytes write_attachments(const std::vector<Metadata>& files) {
  if (files.empty()) return {};
  const files::Utf8Locale utf8;
  std::string zip;
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(), archive_write_free);
  archive_write_set_format_zip(writer.get());
  archive_write_zip_set_compression_store(writer.get());
  archive_write_set_bytes_per_block(writer.get(), 0);
  checked(archive_write_open(writer.get(), &zip, nullptr, append_to_string, nullptr), writer.get());
  for (const Metadata& file : files) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), file.name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(file.data));
    checked(archive_write_header(writer.get(), entry.get()), writer.get());
    checked(archive_write_data(writer.get(), file.data.data(), file.data.size()), writer.get());
  }
  checked(archive_write_close(writer.get()), writer.get());
  return Bytes::copy_of(zip);
}

}  // namespace tflpipe::edit
