#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "verify/data/npy.h"

namespace tflpipe::data {

class SeekableFile;

/// An array that stays on disk and is read a few rows at a time, by any number of threads.
class StoredArray {
 public:
  /// The .npy file that lies at `offset` in `file`. `label` is how messages name it. An array in column-major order
  /// is rewritten at the end of `scratch`, which is made if it is null.
  StoredArray(std::string name, std::string label, std::shared_ptr<SeekableFile> file, std::uint64_t offset,
              std::uint64_t size, std::shared_ptr<SeekableFile>& scratch);
  /// Bare little-endian elements at `offset`, with no name.
  StoredArray(std::string label, std::shared_ptr<SeekableFile> file, std::uint64_t offset, DType dtype, Shape shape);

  StoredArray named(std::string name) const;

  const std::string& name() const { return name_; }
  const std::string& label() const { return label_; }
  const Shape& shape() const { return header_.shape; }
  DType dtype() const { return header_.dtype; }
  /// With its header.
  std::uint64_t stored_bytes() const { return header_.length + (shape().element_count() * header_.item_size); }

  Array rows(std::int64_t first, std::int64_t count) const;
  Array whole() const;

 private:
  std::size_t row_bytes() const;
  void reorder_to_row_major(std::shared_ptr<SeekableFile> reordered);

  std::string name_;
  std::string label_;
  std::shared_ptr<SeekableFile> file_;
  NpyHeader header_;
  std::uint64_t start_ = 0;
};

/// Arrays that hold the same samples, each for its own input, as those of a .npz file do.
struct ArraySet {
  std::string path;
  std::vector<StoredArray> arrays;
};

/// The arrays of a .npz file, unpacked into `scratch`, which is made if it is null; or those of a .npy file: one with
/// no name, or `arr_0`, `arr_1`, ... if several were saved one after another. Throws UsageError.
std::vector<StoredArray> open_arrays(const std::string& path, std::shared_ptr<SeekableFile>& scratch);

}  // namespace tflpipe::data
