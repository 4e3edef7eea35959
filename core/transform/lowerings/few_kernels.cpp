// For runtimes that have little more than convolutions, RELU, SOFTMAX and CONCATENATION.

#include <optional>

#include "ops/definition.h"
#include "ops/resolved/sampling.h"
#include "targets/source.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {
namespace {

/// Far past the memory of a runtime that has so few kernels.
constexpr std::int64_t most_joined_elements = 1 << 26;

Attributes with_activation(Activation activation) { return Attributes().set(attr::activation, activation); }

/// The inputs of an operator whose weights are these whole numbers times `scale`, in the type of `data`.
std::vector<Tensor> with_whole_weights(const Builder& builder, Tensor data, const Shape& shape, std::int64_t channels,
                                       const std::vector<float>& numbers, float scale) {
  const Array whole = Array::from_floats(DType::Int8, shape, numbers);
  const Quantization step = Quantization::per_tensor(scale, 0);
  const Tensor weights =
      data.type().is_quantized() ? builder.constant(whole, step) : builder.constant(dequantize(whole, step));
  return {data, weights, lowering::zero_bias(builder, data, weights, channels)};
}

bool suits_whole_weights(Tensor data) {
  return (data.dtype() == DType::Float32 || (data.dtype() == DType::Int8 && data.type().is_quantized())) &&
         data.shape().element_count() > 0;
}

// An average over the whole image is a MEAN; any other is a depthwise convolution with equal weights.
Values lower_average_pool(Op pool, const Builder& builder, const Limits&) {
  const Tensor image = pool.input(0);
  const Shape& shape = image.shape();
  if (!suits_whole_weights(image)) return {};
  const auto [height, width] = *window_of(pool);
  const Activation activation = pool.get(attr::activation);
  const TensorType result = pool.output().type();

  const auto covers = [](const Window& window, std::int64_t size) {
    return window.output_size(size) == Dim(1) && window.size - window.pad_before(size) >= size;
  };
  if (covers(height, shape[1]) && covers(width, shape[2])) {
    const Tensor mean =
        builder.op(OpCode::Mean, {image, builder.ints({1, 2})}, Attributes().set(attr::keep_dims, true), result);
    const auto clamp = as_operator(activation);
    return {clamp ? builder.op(*clamp, {mean}) : mean};
  }
  // At a padded edge the average is over fewer cells, which no filter can follow.
  if (height.pad_after(shape[1]) > 0 || width.pad_after(shape[2]) > 0) return {};

  const Shape filter{1, height.size, width.size, shape[3]};
  const std::vector<Tensor> inputs =
      with_whole_weights(builder, image, filter, shape[3], std::vector<float>(filter.element_count(), 1),
                         1 / static_cast<float>(height.size * width.size));
  const Attributes attributes = with_activation(activation)
                                    .set(attr::padding, Padding::Valid)
                                    .set(attr::stride_h, static_cast<int>(height.stride))
                                    .set(attr::stride_w, static_cast<int>(width.stride))
                                    .set(attr::depth_multiplier, 1);
  return {builder.op(OpCode::DepthwiseConv2D, inputs, attributes, result)};
}

// clamp(x, low, high) = high - relu(high - low - relu(x - low)). Each step can work in place.
Values clamp_with_relu(Op op, const Builder& builder, const Limits&) {
  const bool is_fused = has_trait(op, Trait::FusesActivation);
  const std::optional<OpCode> code = is_fused ? as_operator(op.get(attr::activation)) : op.code();
  const std::optional<ClampRange> clamp = code ? definition_of(*code).clamp : std::nullopt;
  if (!clamp || std::isinf(clamp->high)) return {};

  Tensor x = op.input(0);
  if (is_fused) {
    const Activation floor = clamp->low == 0 ? Activation::Relu : Activation::None;
    x = builder.copy(op, op.inputs(), Attributes(op.attributes()).set(attr::activation, floor)).output();
  }
  const Attributes rectified = with_activation(Activation::Relu);
  if (!is_fused || clamp->low != 0) x = builder.op(OpCode::Sub, {x, builder.scalar(clamp->low)}, rectified);
  const Tensor headroom = builder.op(OpCode::Sub, {builder.scalar(clamp->high - clamp->low), x}, rectified);
  return {builder.op(OpCode::Sub, {builder.scalar(clamp->high), headroom})};
}

// logistic(x) = softmax([x, 0])[0]
Values logistic_to_softmax(Op logistic, const Builder& builder, const Limits&) {
  const Tensor x = logistic.input(0);
  if (!suits_whole_weights(x) || x.shape().element_count() != 1) return {};
  const TensorType result = logistic.output().type();
  const Tensor logits = builder.op(OpCode::FullyConnected, with_whole_weights(builder, x, {2, 1}, 2, {1, 0}, 1), {},
                                   x.type().with_shape({1, 2}));
  const Tensor both = builder.op(OpCode::Softmax, {logits}, {}, result.with_shape({1, 2}));
  const Tensor first = builder.op(OpCode::FullyConnected, with_whole_weights(builder, both, {1, 2}, 1, {1, 0}, 1), {},
                                  result.with_shape({1, 1}));
  return {builder.reshape(first, result.shape)};
}

bool can_be_joined(Op op) {
  return op.output().dtype() == DType::Float32 && op.input(0).shape().element_count() > 0 &&
         op.output().shape().element_count() <= most_joined_elements;
}

Values pad_to_concatenation(Op pad, const Builder& builder, const Limits&) {
  const auto amounts = constant_ints(pad.input(1));
  const auto value = pad.input(2) ? uniform_value(pad.input(2)) : 0.0F;
  if (!can_be_joined(pad) || !amounts || !value) return {};

  Tensor x = pad.input(0);
  for (int axis = x.shape().rank() - 1; axis >= 0; --axis) {
    std::vector parts{x};
    for (const int side : {0, 1}) {
      const Shape border = x.shape().with(axis, (*amounts)[(2 * axis) + side]);
      if (border[axis] == 0) continue;
      parts.insert(side == 0 ? parts.begin() : parts.end(),
                   builder.floats(border, std::vector(border.element_count(), *value)));
    }
    x = builder.concatenate(parts, axis);
  }
  return {x};
}

// Each pixel is joined to copies of itself along the channels, then each row along the columns.
Values resize_to_concatenation(Op resize, const Builder& builder, const Limits&) {
  if (!can_be_joined(resize) || resize.get(attr::align_corners)) return {};
  const Tensor x = resize.input(0);
  const Shape from = x.shape().fixed();
  const Shape to = resize.output().shape();
  // The kernel finds its cells in float, where 41 * (1 / 41) is less than 1.
  for (const int axis : {1, 2}) {
    if (to[axis] % from[axis] != 0) return {};
    for (std::int64_t cell = 0; const std::int64_t source : Sampling::of(resize).along(axis, from, to).nearest()) {
      if (source != cell++ / (to[axis] / from[axis])) return {};
    }
  }
  const Tensor rows = builder.reshape(builder.concatenate(std::vector(to[2] / from[2], x), 3), from.with(2, to[2]));
  return {builder.reshape(builder.concatenate(std::vector(to[1] / from[1], rows), 2), to)};
}

}  // namespace

std::vector<Lowering> few_kernel_lowerings() {
  using enum OpCode;
  constexpr auto fixed = Lowering::Needs::StaticShapes;
  return {
      {"lower-average-pool",
       "Spell an average pool as MEAN or as a depthwise convolution",
       {AveragePool2D},
       lower_average_pool,
       fixed},
      {"clamp-with-relu",
       "Build a float RELU6 or other clamp from RELUs",
       {},
       clamp_with_relu,
       Lowering::Needs::FloatResult},
      {"logistic-to-softmax",
       "Spell the LOGISTIC of one number as a SOFTMAX of two",
       {Logistic},
       logistic_to_softmax,
       fixed},
      {"pad-to-concatenation",
       "Spell padding as a concatenation with constants",
       {Pad, PadV2},
       pad_to_concatenation,
       fixed},
      {"resize-to-concatenation",
       "Spell a nearest-neighbour resize by whole factors as concatenations",
       {ResizeNearestNeighbor},
       resize_to_concatenation,
       fixed},
  };
}

}  // namespace tflpipe::targets
