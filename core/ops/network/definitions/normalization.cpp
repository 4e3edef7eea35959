// L2_NORMALIZATION and LOCAL_RESPONSE_NORMALIZATION.

#include <cmath>
#include <numeric>

#include "ops/conditions.h"
#include "ops/network/rowwise.h"
#include "ops/resolved/rowwise.h"

namespace tflpipe {
namespace network {
namespace {

float sum_of_squares(std::span<const float> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0F);
}

void real_l2_normalization(std::span<const float> row, float* result) {
  // The floor is the runtimes' epsilon.
  const float norm = std::max(std::sqrt(sum_of_squares(row)), 1e-6F);
  std::ranges::transform(row, result, [norm](float x) { return x / norm; });
}

/// The output is in steps of 1/128.
template <class T>
Kernel quantized_l2_normalization(std::int32_t zero_point) {
  return rowwise<T, T>([zero_point](std::span<const T> row, T* result) {
    std::int64_t squares = 0;
    for (const T x : row) squares += (x - zero_point) * (x - zero_point);
    const Multiplier inverse = inverse_square_root(saturated<std::int32_t>(squares));
    // The two types put the factor of 128 on different sides of the first rounding.
    const Multiplier scaled{inverse.fraction, inverse.exponent + 7};
    std::ranges::transform(row, result, [&](T x) {
      return saturated<T>(std::is_signed_v<T> ? scaled.apply(x - zero_point)
                                              : 128 + inverse.apply(128 * (x - zero_point)));
    });
  });
}

Kernel prepare_l2_normalization(Op op) {
  const DType dtype = common_type(op, {DType::Float32, DType::Int8, DType::UInt8});
  if (dtype == DType::Float32) return rowwise<float, float>(real_l2_normalization);
  const std::int32_t zero_point = resolve_l2_normalization(op).input_zero_point;
  return dtype == DType::Int8 ? quantized_l2_normalization<std::int8_t>(zero_point)
                              : quantized_l2_normalization<std::uint8_t>(zero_point);
}

// The window includes both of its ends, as in TensorFlow and in LiteRT's default kernel. LiteRT's reference kernel
// leaves out the upper one.
Kernel prepare_local_response_normalization(Op op) {
  common_type(op, {DType::Float32});
  const std::size_t radius = std::max(op.get(attr::radius), 0);
  const float bias = op.get(attr::bias);
  const float alpha = op.get(attr::alpha);
  const float beta = op.get(attr::beta);
  return rowwise<float, float>([=](std::span<const float> row, float* result) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t first = i - std::min(i, radius);
      const float squares = sum_of_squares(row.first(std::min(i + radius + 1, row.size())).subspan(first));
      result[i] = row[i] * std::pow(bias + (alpha * squares), -beta);
    }
  });
}

}  // namespace

void define_normalization(const DefineOp& define) {
  define(OpCode::L2Normalization, layer(rowwise_shapes, prepare_l2_normalization), LayoutSensitive, Axes{Axes::Last},
         Quantized{FixedOutput, i8 | u8, 1.0F / 128, 128}, sum_of_products, Version{1, "1.5.0"},
         Version{2, "1.14.0", takes(i8)});
  define(OpCode::LocalResponseNormalization, layer(rowwise_shapes, prepare_local_response_normalization),
         LayoutSensitive, Version{1, "1.5.0"});
}

}  // namespace network

ResolvedL2Normalization resolve_l2_normalization(Op op) {
  network::require_quantized(op.input(0));
  network::require_fixed_output(op);
  return {static_cast<std::int32_t>(op.input(0).quantization().zero_point())};
}

}  // namespace tflpipe
