#pragma once

// NumPy's .npy format: a magic string, a Python dictionary that describes the array, and its elements.

#include <cstddef>
#include <functional>
#include <string>

#include "tflpipe/array.h"

namespace tflpipe::data {

struct NpyHeader {
  DType dtype = DType::Float32;
  Shape shape;
  /// Bytes an element, and bytes of each number in it (a complex part, or a character of a string).
  std::size_t item_size = 0;
  std::size_t word_size = 0;
  bool big_endian = false;
  bool fortran_order = false;
  /// Where the elements start.
  std::size_t length = 0;
};

/// `read(offset, count)` gives the file's bytes. Throws UsageError, which starts with `what`.
NpyHeader read_npy_header(const std::function<std::string(std::size_t, std::size_t)>& read, const std::string& what);

/// Elements as the file stores them, in row-major order, as an array of the given shape.
Array decode_npy_elements(const NpyHeader& header, const Shape& shape, std::string elements);

/// A whole .npy file. Types that NumPy lacks are widened.
std::string encode_npy(const Array& array);

}  // namespace tflpipe::data
