#pragma once

// ONNX's operators as opset 17 defines them, as far as exported files use them. Nothing in this folder includes the
// printer's headers, so that a mistake there cannot cancel itself.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tflpipe/array.h"
#include "tflpipe/error.h"
#include "tflpipe/value.h"

namespace tflpipe::onnx::reader {

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;

/// What a kernel is given. Each of the functions that read an attribute takes its default.
struct Operands {
  std::vector<Array> inputs;
  const Value& attributes;
  std::size_t result_count = 1;

  bool has(std::size_t index) const { return index < inputs.size() && inputs[index]; }
  /// Throws ModelError if the input is absent.
  const Array& operator[](std::size_t index) const;
  /// The elements of an input that must be int64.
  Integers sizes(std::size_t index) const;

  std::int64_t integer(const char* name, std::int64_t usual) const;
  double real(const char* name, double usual) const;
  std::string text(const char* name, const char* usual) const;
  Integers integers(const char* name, Integers usual) const;
  /// The attribute `axis` of the first input, counted from the front.
  int axis(int usual) const { return (*this)[0].shape().normalize(integer("axis", usual)); }
};

struct Results {
  Results(Array only) : arrays{std::move(only)} {}             // NOLINT(google-explicit-constructor)
  Results(std::vector<Array> all) : arrays(std::move(all)) {}  // NOLINT(google-explicit-constructor)
  std::vector<Array> arrays;
};

/// By `op_type`. A kernel throws ModelError for what the specification does not allow.
using Kernels = std::map<std::string, std::function<Results(const Operands&)>>;
Kernels elementwise_kernels();
Kernels movement_kernels();
Kernels axis_kernels();
Kernels layer_kernels();

void require(bool holds, const char* rule);
/// From ONNX's number for it.
DType dtype_numbered(std::int64_t number);

// Kernels compute in double or int64, and their results are rounded or wrapped to the element type.
Reals reals_of(const Array& x);
Array packed(DType dtype, const Shape& shape, const Reals& values);
inline Array packed(DType dtype, const Shape& shape, const Integers& values) {
  return Array::from_ints(dtype, shape, values);
}

/// `first`, `first + step`, ...
Integers sequence(std::int64_t count, std::int64_t first = 0, std::int64_t step = 1);
/// Broadcast to a shape.
Array expanded(Array x, const Shape& shape);
/// `count` entries along an axis from `first` on, which may lie outside. `fill` stands for those that do.
Array cropped(const Array& x, int axis, std::int64_t first, std::int64_t count, const Array& fill);
/// Add or Mul, say, for a kernel that is built from others.
Array combined(const char* op_type, const Array& a, const Array& b);

/// Replaces each line of elements along an axis by the `length` that `edit` leaves in it.
template <class T>
Array along(const Array& x, int axis, std::int64_t length, DType result,
            const std::function<void(std::vector<T>&)>& edit) {
  std::vector<T> from;
  if constexpr (std::is_same_v<T, double>) from = reals_of(x);
  else from = x.to_ints();
  const Shape shape = x.shape().with(axis, length);
  const std::int64_t count = x.shape()[axis];
  std::int64_t stride = 1;
  for (int inner = axis + 1; inner < shape.rank(); ++inner) stride *= shape[inner];

  std::vector<T> to(shape.element_count());
  std::vector<T> line;
  for (std::int64_t index = 0; index * length < std::ssize(to); ++index) {
    const std::int64_t outer = index / stride;
    line.resize(count);
    for (std::int64_t i = 0; i < count; ++i) line[i] = from[(((outer * count) + i) * stride) + (index % stride)];
    edit(line);
    for (std::int64_t i = 0; i < length; ++i) to[(((outer * length) + i) * stride) + (index % stride)] = line[i];
  }
  return packed(result, shape, to);
}

}  // namespace tflpipe::onnx::reader
