#include "verify/data/array_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/endian/conversion.hpp>
#include <cstring>

#include "support/archive/archive.h"
#include "tflpipe/error.h"
#include "tflpipe/samples.h"
#include "verify/data/seekable_file.h"

namespace tflpipe::data {
namespace {

constexpr std::int64_t max_unpacked_bytes = std::int64_t{16} << 30;
constexpr std::uint64_t max_bytes_at_once = std::uint64_t{2} << 30;
constexpr std::size_t max_entries = 4096;
constexpr std::size_t reorder_buffer_bytes = std::size_t{16} << 20;

}  // namespace

StoredArray::StoredArray(std::string name, std::string label, std::shared_ptr<SeekableFile> file, std::uint64_t offset,
                         std::uint64_t size, std::shared_ptr<SeekableFile>& scratch)
    : name_(std::move(name)), label_(std::move(label)), file_(std::move(file)) {
  header_ = read_npy_header(
      [&](std::size_t at, std::size_t count) {
        if (at + count > size) throw UsageError("it is too short to be a NumPy array");
        return file_->read(offset + at, count);
      },
      label_);
  start_ = offset + header_.length;
  if (static_cast<std::uint64_t>(shape().element_count()) > (size - header_.length) / header_.item_size) {
    throw UsageError(fmt::format("{} is cut short: its shape {} needs more data", label_, to_string(shape())));
  }
  if (!header_.fortran_order || shape().element_count() == 0) return;
  if (!scratch) scratch = std::make_shared<SeekableFile>();
  reorder_to_row_major(scratch);
}

StoredArray::StoredArray(std::string label, std::shared_ptr<SeekableFile> file, std::uint64_t offset, DType dtype,
                         Shape shape)
    : label_(std::move(label)),
      file_(std::move(file)),
      header_{dtype, std::move(shape), static_cast<std::size_t>(bit_width(dtype) / 8)},
      start_(offset) {}

StoredArray StoredArray::named(std::string name) const {
  StoredArray copy = *this;
  copy.name_ = std::move(name);
  return copy;
}

std::size_t StoredArray::row_bytes() const { return shape().without(0).element_count() * header_.item_size; }

// A column-major file scatters each row over its whole length, so it is rewritten once, a block of rows at a time.
void StoredArray::reorder_to_row_major(std::shared_ptr<SeekableFile> reordered) {
  const std::size_t item = header_.item_size;
  const std::vector<std::int64_t> sizes = shape().without(0).sizes();
  const std::size_t row_count = shape()[0];
  const std::size_t columns = row_bytes() / item;
  if (row_bytes() > max_bytes_at_once) throw UsageError(fmt::format("a row of {} is over the limit of 2 GiB", label_));
  const std::size_t block_rows = std::max<std::size_t>(1, reorder_buffer_bytes / row_bytes());

  const std::uint64_t new_start = reordered->size();
  for (std::size_t first = 0; first < row_count; first += block_rows) {
    const std::size_t count = std::min(block_rows, row_count - first);
    std::string block(count * row_bytes(), '\0');
    for (std::size_t column = 0; column < columns; ++column) {
      std::size_t place = 0;
      for (std::size_t axis = 0, rest = column; axis < sizes.size(); rest /= sizes[axis++]) {
        place = (place * sizes[axis]) + (rest % sizes[axis]);
      }
      const std::string values = file_->read(start_ + (((column * row_count) + first) * item), count * item);
      for (std::size_t row = 0; row < count; ++row) {
        std::memcpy(&block[((row * columns) + place) * item], &values[row * item], item);
      }
    }
    reordered->append(block);
  }
  file_ = std::move(reordered);
  start_ = new_start;
}

Array StoredArray::rows(std::int64_t first, std::int64_t count) const {
  if (count * row_bytes() > max_bytes_at_once) {
    throw UsageError(fmt::format("{} is over the limit of 2 GiB for an array that is read at once", label_));
  }
  return decode_npy_elements(header_, shape().with(0, count),
                             file_->read(start_ + (first * row_bytes()), count * row_bytes()));
}

Array StoredArray::whole() const {
  if (shape().rank() > 0) return rows(0, shape()[0]);
  return decode_npy_elements(header_, shape(), file_->read(start_, header_.item_size));
}

namespace {

std::string label_of(const std::string& name, const std::string& path) {
  return fmt::format("array '{}' of {}", printable(name), printable(path));
}

/// The length of the header with which a zip begins.
std::int64_t first_header_bytes(const SeekableFile& zip) {
  const std::string sizes = zip.read(26, 4);
  const auto* bytes = reinterpret_cast<const unsigned char*>(sizes.data());
  return 30 + boost::endian::load_little_u16(bytes) + boost::endian::load_little_u16(bytes + 2);
}

std::vector<StoredArray> unpack_npz(const SeekableFile& file, const std::string& path,
                                    std::shared_ptr<SeekableFile>& unpacked) try {
  const files::Descriptor descriptor = open_data_file(path);
  archive::Reader zip(descriptor.number(), archive::Format::Zip, max_unpacked_bytes);
  if (!zip.is_open()) throw ModelError("it is cut short, or is not a .npz file");
  if (!unpacked) unpacked = std::make_shared<SeekableFile>();
  std::vector<StoredArray> arrays;
  while (const auto entry = zip.next()) {
    if (entry->name.ends_with(".DS_Store")) continue;
    if (!boost::iends_with(entry->name, ".npy")) {
      throw ModelError(
          fmt::format("'{}' in it is not a .npy file; for pictures, give a folder", printable(entry->name)));
    }
    if (arrays.size() == max_entries) throw ModelError("it is over the limit of 4096 arrays; join them with np.stack");
    const std::string name = entry->name.substr(0, entry->name.size() - 4);
    if (std::ranges::count(arrays, name, &StoredArray::name) > 0) {
      throw ModelError(fmt::format("it holds two arrays named '{}'; join them with np.concatenate", printable(name)));
    }
    const std::uint64_t offset = unpacked->size();
    for (std::string_view piece = zip.read(); !piece.empty(); piece = zip.read()) unpacked->append(piece);
    const std::uint64_t size = unpacked->size() - offset;
    if (arrays.emplace_back(name, label_of(name, path), unpacked, offset, size, unpacked).stored_bytes() < size) {
      throw ModelError(fmt::format("'{}' in it holds more than its shape takes", printable(entry->name)));
    }
  }
  // Only the last zip's directory is read.
  if (!arrays.empty() && zip.first_data_offset() > first_header_bytes(file)) {
    throw ModelError("it is several .npz files, one after another; call np.savez once, with all the samples");
  }
  return arrays;
} catch (const ModelError& error) {
  throw UsageError(fmt::format("cannot read {}: {}", printable(path), error.what()));
}

/// Each call of `np.save` on an open file adds an array to it.
std::vector<StoredArray> open_npy(const std::shared_ptr<SeekableFile>& file, const std::string& path,
                                  std::shared_ptr<SeekableFile>& scratch) {
  std::vector<StoredArray> arrays{StoredArray("", printable(path), file, 0, file->size(), scratch)};
  if (arrays[0].stored_bytes() == file->size()) return arrays;

  arrays.clear();
  for (std::uint64_t offset = 0; offset < file->size(); offset += arrays.back().stored_bytes()) {
    const std::string name = fmt::format("arr_{}", arrays.size());
    arrays.emplace_back(name, label_of(name, path), file, offset, file->size() - offset, scratch);
  }
  return arrays;
}

}  // namespace

std::vector<StoredArray> open_arrays(const std::string& path, std::shared_ptr<SeekableFile>& scratch) {
  const auto file = std::make_shared<SeekableFile>(path);
  const std::string start = file->read(0, std::min<std::size_t>(file->size(), 4));
  // A zip with no entries is its end record alone, which libarchive does not recognise.
  if (start == "PK\5\6") return {};
  if (start.starts_with("PK")) return unpack_npz(*file, path, scratch);
  return open_npy(file, path, scratch);
}

}  // namespace tflpipe::data

namespace tflpipe {

std::vector<NamedArray> read_arrays(const std::string& path) {
  std::vector<NamedArray> arrays;
  std::shared_ptr<data::SeekableFile> scratch;
  for (const data::StoredArray& stored : data::open_arrays(path, scratch))
    arrays.push_back({stored.name(), stored.whole()});
  return arrays;
}

Bytes write_npz(std::span<const NamedArray> arrays) {
  return archive::write_zip(arrays.size(), [&](std::size_t index) {
    return archive::File{arrays[index].name + ".npy", Bytes::copy_of(data::encode_npy(arrays[index].array))};
  });
}

}  // namespace tflpipe
