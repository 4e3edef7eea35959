#include "format/tflite/zip.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "tflpipe/error.h"

namespace tflpipe::tflite {
namespace {

// Sizes and places of fields are those of PKWARE's APPNOTE, sections 4.3.12 to 4.3.16 and 4.5.3.
constexpr std::size_t end_record_size = 22;
constexpr std::size_t locator_size = 20;
constexpr std::size_t wide_end_record_size = 56;
constexpr std::size_t entry_size = 46;
constexpr std::uint64_t see_wide_field = 0xFFFFFFFF;

struct Field {
  std::size_t place;
  std::size_t width;
};

struct Directory {
  /// Every field that holds an offset.
  std::vector<Field> offsets;
  /// Where in the file an offset of 0 points.
  std::size_t origin = 0;
  std::size_t first_entry = 0;
};

[[noreturn]] void refuse() { throw ModelError("the zip after the model is damaged"); }

std::uint64_t number(std::string_view file, Field field) {
  if (field.place > file.size() || field.width > file.size() - field.place) refuse();
  std::uint64_t value = 0;
  std::memcpy(&value, file.data() + field.place, field.width);
  return value;
}

std::optional<std::size_t> find_end_record(std::string_view file, std::size_t earliest) {
  constexpr std::size_t longest_comment = 0xFFFF;
  for (std::size_t comment = 0; comment <= longest_comment && earliest + end_record_size + comment <= file.size();
       ++comment) {
    const std::size_t place = file.size() - end_record_size - comment;
    if (file.substr(place).starts_with("PK\x05\x06") && number(file, {place + 20, 2}) <= comment) return place;
  }
  return std::nullopt;
}

// The field with the offset of an entry's data, which may have moved to the entry's 64-bit extension.
Field data_offset_field(std::string_view file, std::size_t entry) {
  const Field narrow{entry + 42, 4};
  if (number(file, narrow) != see_wide_field) return narrow;
  std::size_t extra = entry + entry_size + number(file, {entry + 28, 2});
  while (number(file, {extra, 2}) != 1) extra += 4 + number(file, {extra + 2, 2});
  extra += 4;
  for (const std::size_t size_field : {entry + 24, entry + 20})
    extra += number(file, {size_field, 4}) == see_wide_field ? 8 : 0;
  return {extra, 8};
}

Directory read_directory(std::string_view file, std::size_t end_record) {
  Directory directory;
  Field size{end_record + 12, 4};
  Field offset{end_record + 16, 4};
  std::size_t end = end_record;
  if (end >= locator_size + wide_end_record_size && file.substr(end - locator_size).starts_with("PK\x06\x07")) {
    if (number(file, offset) != see_wide_field) directory.offsets.push_back(offset);
    directory.offsets.push_back({end - locator_size + 8, 8});
    end -= locator_size + wide_end_record_size;
    size = {end + 40, 8};
    offset = {end + 48, 8};
  }
  directory.offsets.push_back(offset);
  if (number(file, size) > end || number(file, offset) > end - number(file, size)) refuse();
  directory.first_entry = end - number(file, size);
  directory.origin = directory.first_entry - number(file, offset);

  for (std::size_t entry = directory.first_entry; entry < end;) {
    if (!file.substr(entry).starts_with("PK\x01\x02")) refuse();
    const Field data = directory.offsets.emplace_back(data_offset_field(file, entry));
    if (number(file, data) > number(file, offset)) refuse();
    directory.first_entry = std::min(directory.first_entry, directory.origin + number(file, data));
    entry += entry_size + number(file, {entry + 28, 2}) + number(file, {entry + 30, 2}) + number(file, {entry + 32, 2});
  }
  return directory;
}

// The file from `start` on, with `change` added to each offset; nothing if one would overflow.
std::optional<Bytes> shifted(std::string_view file, std::size_t start, const Directory& directory,
                             std::int64_t change) {
  std::string archive(file.substr(start));
  for (const Field field : directory.offsets) {
    const std::uint64_t offset = number(file, field) + change;
    if (field.width == 4 && offset >= see_wide_field) return std::nullopt;
    std::memcpy(archive.data() + (field.place - start), &offset, field.width);
  }
  return Bytes::copy_of(archive);
}

}  // namespace

std::optional<AppendedZip> find_zip(const Bytes& file, std::size_t earliest) {
  const auto end_record = find_end_record(file.text(), earliest);
  if (!end_record) return std::nullopt;
  const Directory directory = read_directory(file.text(), *end_record);
  const std::size_t start = directory.first_entry;
  const auto archive = shifted(file.text(), start, directory, -static_cast<std::int64_t>(start - directory.origin));
  if (start < earliest || !archive) refuse();
  return AppendedZip{start, *archive, directory.origin != start};
}

Bytes with_absolute_offsets(const Bytes& archive, std::size_t start) {
  const auto end_record = find_end_record(archive.text(), 0);
  if (!end_record) throw Error("what is to be appended to the model is not a zip");
  const Directory directory = read_directory(archive.text(), *end_record);
  return shifted(archive.text(), 0, directory, static_cast<std::int64_t>(start + directory.origin)).value_or(archive);
}

}  // namespace tflpipe::tflite
