#include "transform/scaling/raw_pixels.h"

#include <cmath>

#include "format/metadata/picture.h"

namespace tflpipe::scaling {
namespace {

/// The scale and zero point that are the normalisation, if there are any. A mean between two levels, such as 127.5,
/// has none; but 8 bits could not hold that half of a level either, so for them the nearest will do.
std::optional<Quantization> as_quantization(const Normalization& normalization, DType inner) {
  const double mean = normalization.mean(0);
  const double deviation = normalization.deviation(0);
  for (std::int64_t channel = 1; channel < normalization.channels(); ++channel) {
    if (normalization.mean(channel) != mean || normalization.deviation(channel) != deviation) return std::nullopt;
  }
  if (deviation < 0 || mean < 0 || mean > 255 || (mean != std::round(mean) && bit_width(inner) > 8))
    return std::nullopt;
  return Quantization::per_tensor(static_cast<float>(1 / deviation), std::llround(mean));
}

Tensor converted(const Builder& builder, Tensor pixels, const TensorType& type) {
  if (bit_width(type.dtype) == 8) return builder.op(OpCode::Quantize, {pixels}, {}, type);
  return normalized_in_floats(builder, pixels, type, {{0}, {1}});
}

Tensor normalized(const Builder& builder, Tensor pixels, const TensorType& type, Normalization normalization) {
  const Permutation to_last = normalization.axis == -1 ? Permutation::identity(4) : Permutation{0, 2, 3, 1};
  if (type.shape.rank() != 4 || !suits_integers(type.with_shape(to_last.apply(type.shape)), {}))
    return normalized_in_floats(builder, pixels, type, normalization);
  normalization.axis = -1;
  const Tensor levels = builder.transpose(
      converted(builder, pixels, {DType::Int8, type.shape, Quantization::per_tensor(1, -128)}), to_last);
  return builder.transpose(normalized_in_integers(builder, levels, type.with_shape(levels.shape()), normalization),
                           to_last.inverse());
}

}  // namespace

std::optional<Normalization> for_picture(const Shape& shape, const metadata::Normalization& given) {
  const int axis = metadata::picture_channel_axis(shape).value_or(-1);
  const auto fits = [&](const std::vector<double>& values) {
    return values.size() == 1 || (shape.rank() > 2 && std::ssize(values) == shape[axis]);
  };
  if (shape.rank() < 2 || !fits(given.mean) || !fits(given.std)) return std::nullopt;
  return Normalization{given.mean, given.std, axis};
}

Tensor add_raw_pixels(PassContext& context, metadata::Descriptions& descriptions, Tensor edge, Tensor inner,
                      const Normalization& normalization) {
  const Graph graph = edge.graph();
  const TensorType& inner_type = inner.type();
  const std::optional<Quantization> steps = as_quantization(normalization, inner_type.dtype);
  const Tensor pixels = graph.add_tensor({DType::UInt8, edge.shape(), steps.value_or(Quantization::per_tensor(1, 0))});
  const Builder builder(graph, graph.op_count() == 0 ? Op() : graph.ops().front());
  const Tensor result =
      steps ? converted(builder, pixels, inner_type) : normalized(builder, pixels, inner_type, normalization);
  result.producer().set_output(0, inner);
  graph.remove(result);

  context.relate(edge, pixels, [normalization, scales = edge.quantization()](const Array& value) {
    return quantize(normalization.map(&Normalization::raw, dequantize(value, scales)), DType::UInt8,
                    Quantization::per_tensor(1, 0));
  });
  if (auto* description = descriptions.find(metadata::Side::Input, edge)) description->take_pixels(pixels.type());
  return pixels;
}

}  // namespace tflpipe::scaling
