#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "plan.h"
#include "verify/metrics/energy.h"

namespace tflpipe::quantizer {

/// An interval of real values. It always holds zero, which every encoding must represent exactly.
struct Range {
  float low = 0;
  float high = 0;

  /// Over the values that `is_ordinary` accepts.
  static Range of(std::span<const float> values);
  float width() const { return high - low; }
  float peak() const { return std::max(-low, high); }
  Range times(float factor) const { return {low * factor, high * factor}; }
  Range joined(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  Range within(Range limits) const { return {std::max(low, limits.low), std::min(high, limits.high)}; }
};

using metrics::is_ordinary;
/// Of a float32 array.
bool all_ordinary(const Array& values);

/// An integer type with one scale and zero point.
struct Encoding {
  DType dtype = DType::Int8;
  float scale = 1;
  std::int64_t zero_point = 0;

  /// The finest one that holds the range. For int16 it is symmetric, as the kernels require.
  static Encoding covering(Range range, DType dtype);
  static Encoding of(const TensorType& type) {
    return {type.dtype, type.quantization.scale(), type.quantization.zero_point()};
  }

  Quantization quantization() const { return Quantization::per_tensor(scale, zero_point); }
  TensorType type(const Shape& shape) const { return {dtype, shape, quantization()}; }
  Range range() const;
  /// The same steps in the other 8-bit type.
  Encoding shifted_to(DType other) const;
  bool operator==(const Encoding&) const = default;
};

/// An integer tensor with a single scale.
inline bool has_encoding(Tensor tensor) {
  return tensor && tensor.type().is_quantized() && !tensor.quantization().is_per_axis();
}

/// The name for another form of a tensor, such as `conv1_int8`.
std::string derived_name(Tensor source, std::string_view form);
/// For float weights and an integer type, values that serve the layer better than their own when they are rounded.
using LearnedWeights = std::map<std::pair<TensorId, DType>, Array>;
/// The weights in that type, with learned values if there are any.
Tensor add_quantized_weights(Tensor weights, DType dtype, const Quantization& quantization,
                             const LearnedWeights& learned);
Array values_to_round(Tensor weights, DType dtype, const LearnedWeights& learned);

/// A new constant that holds the float32 `values` in the given type, named after `source`.
Tensor add_quantized_constant(Tensor source, const Array& values, DType dtype, const Quantization& quantization);

/// Scales with no zero point for int8 or int4 weights: one for each index along `axis`, or one in all.
Quantization symmetric_quantization(const Array& weights, DType dtype, std::optional<int> axis);

}  // namespace tflpipe::quantizer
