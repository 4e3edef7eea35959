#include "transform/scaling/normalization.h"

#include <cmath>

#include "ops/shapes.h"

namespace tflpipe::scaling {

Array Normalization::map(double (Normalization::*function)(double, std::int64_t) const, const Array& array) const {
  const std::int64_t run = volume(array.shape(), axis + 1, 0);
  std::vector<float> values = array.to_floats();
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = static_cast<float>((this->*function)(values[i], i / run));
  return Array::from_floats(DType::Float32, array.shape(), values);
}

bool suits_integers(const TensorType& type, const Normalization& normalization) {
  return type.dtype == DType::Int8 && type.shape.rank() == 4 && normalization.axis == -1 && !type.shape.dim(3).dynamic;
}

Tensor normalized_in_integers(const Builder& builder, Tensor raw, const TensorType& type,
                              const Normalization& normalization) {
  const std::int64_t channels = raw.shape()[3];
  constexpr std::int64_t full = 127;
  Quantization weight_scales{.scales = {}, .zero_points = std::vector<std::int64_t>(channels), .axis = 3};
  Quantization bias_scales{.scales = {}, .zero_points = weight_scales.zero_points};
  std::vector<std::int64_t> weights;
  std::vector<float> bias;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const double deviation = normalization.deviation(channel);
    weights.push_back(deviation < 0 ? -full : full);
    weight_scales.scales.push_back(static_cast<float>(1 / (full * std::abs(deviation))));
    bias_scales.scales.push_back(weight_scales.scales.back() * raw.quantization().scale());
    bias.push_back(static_cast<float>(-normalization.mean(channel) / deviation / bias_scales.scales.back()));
  }
  return builder.op(OpCode::DepthwiseConv2D,
                    {raw, builder.constant(Array::from_ints(DType::Int8, {1, 1, 1, channels}, weights), weight_scales),
                     builder.constant(Array::from_floats(DType::Int32, {channels}, bias), bias_scales)},
                    Attributes().set(attr::padding, Padding::Valid).set(attr::depth_multiplier, 1), type);
}

Tensor normalized_in_floats(const Builder& builder, Tensor x, const TensorType& type,
                            const Normalization& normalization) {
  const TensorType real{DType::Float32, type.shape, {}};
  const auto apply = [&](OpCode code, const std::vector<float>& values, float neutral) {
    if (std::ranges::count(values, neutral) == std::ssize(values)) return;
    Shape shape = values.size() == 1 ? Shape{} : Shape{std::ssize(values)};
    while (shape.rank() > 0 && shape.rank() < -normalization.axis) shape = shape.inserted(shape.rank(), 1);
    x = builder.op(code, {x, builder.floats(shape, values)}, {}, real);
  };
  std::vector<float> factors;
  factors.reserve(normalization.deviations.size());
  for (const double deviation : normalization.deviations) factors.push_back(static_cast<float>(1 / deviation));

  if (x.type().is_quantized()) x = builder.op(OpCode::Dequantize, {x}, {}, real);
  apply(OpCode::Sub, {normalization.means.begin(), normalization.means.end()}, 0);
  apply(OpCode::Mul, factors, 1);
  return type.is_quantized() ? builder.op(OpCode::Quantize, {x}, {}, type) : x;
}

}  // namespace tflpipe::scaling
