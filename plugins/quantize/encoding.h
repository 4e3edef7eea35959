#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "tflpipe/graph.h"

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

/// False for NaN, infinities, and the huge numbers that stand for them in masks and padding.
inline bool is_ordinary(float value) { return value > -1e30F && value < 1e30F; }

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
/// A new constant that holds the float32 `values` in the given type, named after `source`.
Tensor add_quantized_constant(Tensor source, const Array& values, DType dtype, const Quantization& quantization);

/// Calls `visit(channel, first, count)` for each run of consecutive elements that share an index along `axis`.
template <class Visit>
void for_each_run(const Shape& shape, int axis, const Visit& visit) {
  std::int64_t count = 1;
  for (int inner = axis + 1; inner < shape.rank(); ++inner) count *= shape[inner];
  const std::int64_t channels = shape[axis];
  const std::int64_t total = shape.element_count();
  for (std::int64_t first = 0; first < total;) {
    for (std::int64_t channel = 0; channel < channels; ++channel, first += count) visit(channel, first, count);
  }
}

/// The largest magnitude at each index along `axis`.
std::vector<float> channel_peaks(const Array& values, int axis);

/// Scales with no zero point for int8 or int4 weights: one for each index along `axis`, or one in all.
Quantization symmetric_quantization(const Array& weights, DType dtype, std::optional<int> axis);

}  // namespace tflpipe::quantizer
