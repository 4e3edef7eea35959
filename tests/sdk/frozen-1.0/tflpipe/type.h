#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/export.h"
#include "tflpipe/shape.h"

namespace tflpipe {

/// Element types, numbered as in the file format.
enum class DType : std::int8_t {
  Float32 = 0,
  Float16 = 1,
  Int32 = 2,
  UInt8 = 3,
  Int64 = 4,
  String = 5,
  Bool = 6,
  Int16 = 7,
  Complex64 = 8,
  Int8 = 9,
  Float64 = 10,
  Complex128 = 11,
  UInt64 = 12,
  Resource = 13,
  Variant = 14,
  UInt32 = 15,
  UInt16 = 16,
  Int4 = 17,
  BFloat16 = 18,
  Int2 = 19,
  UInt4 = 20,
  Float8E4M3 = 21,
  Float8E5M2 = 22,
};

/// NumPy's name for the type, such as `float32`.
TFLPIPE_API std::string_view to_string(DType dtype);
/// The type with that name, in either case, or with its short name (`f32`, `i8`).
TFLPIPE_API std::optional<DType> parse_dtype(std::string_view name);
/// Bits an element; 0 for strings and variants.
TFLPIPE_API int bit_width(DType dtype);
TFLPIPE_API bool is_float(DType dtype);    ///< Of any width; complex types are not.
TFLPIPE_API bool is_integer(DType dtype);  ///< Of any width or sign; bool is not.

/// A closed interval of integers.
struct IntegerRange {
  std::int64_t min = 0;
  std::int64_t max = 0;
};
/// The values that an integer type holds.
TFLPIPE_API IntegerRange range_of(DType dtype);

/// `real = scale * (q - zero_point)`, with one pair for the tensor or one for each index along `axis`.
struct TFLPIPE_API Quantization {
  std::vector<float> scales;
  std::vector<std::int64_t> zero_points;
  int axis = 0;

  static Quantization per_tensor(float scale, std::int64_t zero_point) { return {{scale}, {zero_point}, 0}; }

  bool empty() const { return scales.empty(); }           ///< Whether there are no scales.
  bool is_per_axis() const { return scales.size() > 1; }  ///< Whether there are several.
  /// The scale of a channel, whether or not each has its own. 1 if there is none.
  float scale(std::int64_t channel = 0) const;
  std::int64_t zero_point(std::int64_t channel = 0) const;  ///< Likewise; 0 if there is none.

  /// `axis` counts only where there is more than one scale.
  bool operator==(const Quantization& other) const;
};

/// All that is known of a tensor's values before the model runs.
struct TFLPIPE_API TensorType {
  DType dtype = DType::Float32;
  Shape shape{};
  Quantization quantization{};

  /// An integer type with scales. (Some float tensors carry scales too, which mean nothing.)
  bool is_quantized() const { return is_integer(dtype) && !quantization.empty(); }
  /// Whether equal bits mean equal real values in both types.
  bool same_encoding(const TensorType& other) const;
  TensorType with_shape(Shape new_shape) const { return {dtype, std::move(new_shape), quantization}; }
  /// At the present sizes; 0 for strings and variants.
  std::int64_t byte_size() const;

  bool operator==(const TensorType&) const = default;
};

/// As in the text form: `f32[1,8]`, `i8[1,8]<0.5,-3>`.
TFLPIPE_API std::string to_string(const TensorType& type);

}  // namespace tflpipe
