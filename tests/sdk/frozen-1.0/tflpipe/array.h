#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "tflpipe/bytes.h"
#include "tflpipe/export.h"
#include "tflpipe/type.h"

namespace tflpipe {

/// The element type that the C++ type `T` stands for.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::Float32;
  else if constexpr (std::is_same_v<T, double>) return DType::Float64;
  else if constexpr (std::is_same_v<T, bool>) return DType::Bool;
  else if constexpr (std::is_same_v<T, std::int8_t>) return DType::Int8;
  else if constexpr (std::is_same_v<T, std::int16_t>) return DType::Int16;
  else if constexpr (std::is_same_v<T, std::int32_t>) return DType::Int32;
  else if constexpr (std::is_same_v<T, std::int64_t>) return DType::Int64;
  else if constexpr (std::is_same_v<T, std::uint8_t>) return DType::UInt8;
  else if constexpr (std::is_same_v<T, std::uint16_t>) return DType::UInt16;
  else if constexpr (std::is_same_v<T, std::uint32_t>) return DType::UInt32;
  else {
    static_assert(std::is_same_v<T, std::uint64_t>, "no element type matches; use bytes()");
    return DType::UInt64;
  }
}

/// The elements of a tensor, in row-major order and packed as in the file. Copies share them until one is written.
class TFLPIPE_API Array {
 public:
  /// No array at all, such as an absent optional input. It is false in a condition.
  Array() = default;
  /// Shares `bytes` if they are aligned for the type. Throws ModelError if they are too few for the shape.
  Array(DType dtype, const Shape& shape, Bytes bytes);
  static Array zeros(DType dtype, const Shape& shape);  ///< Zeros, or empty strings.
  /// For a caller that goes on to write every element.
  static Array uninitialized(DType dtype, const Shape& shape);
  /// Converts to any real type; integers round half away from zero and saturate.
  static Array from_floats(DType dtype, const Shape& shape, std::span<const float> values);
  /// Converts to any real type; values that do not fit wrap around.
  static Array from_ints(DType dtype, const Shape& shape, std::span<const std::int64_t> values);
  static Array from_strings(const Shape& shape, std::span<const std::string> values);  ///< One an element.
  /// Wraps memory that the caller keeps alive; writes go to that memory.
  static Array borrow(DType dtype, const Shape& shape, std::span<std::byte> memory);

  explicit operator bool() const { return state_ != State::Absent; }
  DType dtype() const { return dtype_; }         ///< The element type.
  const Shape& shape() const { return shape_; }  ///< Never dynamic.
  /// The number of elements.
  std::size_t size() const { return size_; }
  const Bytes& bytes() const { return bytes_; }  ///< The packed elements.

  /// Throws ModelError unless `T` is the element type.
  template <class T>
  std::span<const T> view() const {
    require(dtype_of<T>());
    return {reinterpret_cast<const T*>(bytes_.data()), size_};
  }
  template <class T>
  std::span<T> mutable_view() {
    require(dtype_of<T>());
    return {reinterpret_cast<T*>(mutable_bytes().data()), size_};
  }
  /// Takes a private copy first if the elements are shared.
  std::span<std::byte> mutable_bytes();

  /// Each element converted, with no scale applied. A complex element gives two floats.
  std::vector<float> to_floats() const;
  std::vector<std::int64_t> to_ints() const;
  std::vector<std::string> to_strings() const;  ///< Throws unless the elements are strings.

  /// Shares the elements.
  Array reshaped(const Shape& shape) const;
  Array transposed(const Permutation& permutation) const;  ///< As TRANSPOSE gives it.
  /// The entries at `indices` along `axis`.
  Array gathered(int axis, std::span<const std::int64_t> indices) const;
  static Array concatenated(std::span<const Array> parts, int axis);  ///< As CONCATENATION gives it.

  /// Same type, shape and bits.
  bool operator==(const Array& other) const;

 private:
  enum class State : std::uint8_t { Absent, Shared, Allocated, Borrowed };
  void require(DType dtype) const;

  DType dtype_ = DType::Float32;
  State state_ = State::Absent;
  Shape shape_;
  std::size_t size_ = 0;
  Bytes bytes_;
};

/// The real values, as float32. Float types are only converted.
TFLPIPE_API Array dequantize(const Array& array, const Quantization& quantization);
/// Float32 values as `dtype`: divided in float, rounded half away from zero, saturated. Float types are only converted.
TFLPIPE_API Array quantize(const Array& real, DType dtype, const Quantization& quantization);

}  // namespace tflpipe
