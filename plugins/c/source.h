#pragma once

// The parts of a C file that its layers share: kernels, constants and routines.

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "tflpipe/array.h"

namespace tflpipe::c {

class Source {
 public:
  /// Copies a file of kernels/ into the source, once, after those that it includes.
  void use(const std::string& kernel_file);
  /// The name of a `const` array with these elements, aligned to 4 at least. Equal arrays share one.
  std::string constant(const Array& values);
  /// The same for an array of int32.
  std::string integers(std::span<const std::int64_t> values) {
    return constant(Array::from_ints(DType::Int32, {std::ssize(values)}, values));
  }
  /// The name of a function that is never inlined; equal ones share one. Where its body hands constants to a
  /// `TP_INLINE` kernel, the C compiler makes that kernel's code for just those.
  std::string routine(std::string_view name_start, std::string_view parameters, std::string_view body);

  std::string text() const { return kernels_ + constants_ + routines_; }
  std::int64_t constant_bytes() const { return constant_bytes_; }

 private:
  std::set<std::string> used_;
  std::unordered_multimap<std::uint64_t, std::pair<Array, std::string>> constant_names_;
  std::map<std::string, std::string> routine_names_;
  std::string kernels_;
  std::string constants_;
  std::string routines_;
  std::int64_t constant_bytes_ = 0;
};

template <class T>
Array array_of(std::span<const T> values) {
  return {dtype_of<T>(), {std::ssize(values)}, Bytes::copy_of(std::as_bytes(values))};
}

/// The C type of an element: `uint8_t` for bool, and `float`, two for each element, for complex64.
/// Throws Unsupported for a type that has none.
std::string c_type(DType dtype);
/// An exact C99 constant of type float.
std::string c_float(float value);

}  // namespace tflpipe::c
