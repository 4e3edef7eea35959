// Dense layers and matrix products in terms of one another, or of a convolution.

#include <algorithm>

#include "ops/shapes.h"
#include "targets/operands.h"
#include "targets/source.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {
namespace {

Values matmul_as_dense(Op op, const Builder& builder, const Limits&) {
  if (!has_plain_weights(op)) return {};
  const Shape& right = op.input(1).shape();
  if (right.rank() < 2 || right.element_count() == 0 || right.element_count() != right[-2] * right[-1]) return {};
  // Dense kernels take weights to be symmetric.
  if (op.input(1).quantization().zero_point() != 0 || op.input(1).quantization().is_per_axis()) return {};
  Tensor weights = builder.reshape(op.input(1), {right[-2], right[-1]});
  if (!op.get(attr::adj_y)) weights = builder.transpose(weights, {1, 0});
  Tensor data = op.input(0);
  if (op.get(attr::adj_x)) {
    if (data.shape().rank() < 2) return {};
    data = builder.transpose(data, swapping_last_two(data.shape().rank()));
  }
  const TensorType& result = op.output().type();
  const Shape rows{result.shape.element_count() / weights.shape()[0], weights.shape()[0]};
  return {builder.reshape(builder.op(OpCode::FullyConnected, {data, weights, {}}, {}, result.with_shape(rows)),
                          result.shape)};
}

Values flatten_dense(Op op, const Builder& builder, const Limits&) {
  const Shape& weights = op.input(1).shape();
  if (weights.element_count() == 0 || (op.input(0).shape().rank() == 2 && !op.get(attr::keep_num_dims))) return {};
  std::vector<Tensor> inputs = op.inputs();
  inputs[0] = builder.reshape(inputs[0], {inputs[0].shape().element_count() / weights[1], weights[1]});
  const Op flat = builder.copy(op, inputs, Attributes(op.attributes()).set(attr::keep_num_dims, false));
  return {builder.reshape(flat.output(), op.output().shape())};
}

// Matrix products, unlike dense kernels, take a zero point on both sides.
Values dense_as_matmul(Op op, const Builder& builder, const Limits&) {
  const Shape& weights = op.input(1).shape();
  if (op.input(1).is_constant() || weights.element_count() == 0 || is_hybrid(op) ||
      (op.input(2) && uniform_value(op.input(2)) != 0.0F) || op.get(attr::activation) != Activation::None) {
    return {};
  }
  const std::int64_t rows = op.input(0).shape().element_count() / weights[1];
  const Tensor product =
      builder.op(OpCode::BatchMatMul, {builder.reshape(op.input(0), {rows, weights[1]}), op.input(1)},
                 Attributes().set(attr::adj_y, true), op.output().type().with_shape({rows, weights[0]}));
  return {builder.reshape(product, op.output().shape())};
}

// x (w - z) = [x, x] [a, b], where a + b = w - z. If w - z fits in int8, one part is enough.
Values center_weights(Op op, const Builder& builder, const Limits&) {
  constexpr std::int64_t largest = 127;
  const Tensor weights = op.input(1);
  const std::int64_t zero = weights.quantization().zero_point();
  if (!has_plain_weights(op) || weights.dtype() != DType::Int8 || weights.quantization().is_per_axis() || zero == 0 ||
      weights.shape().element_count() == 0 || !op.get(attr::weights_format).empty()) {
    return {};
  }
  std::vector<std::int64_t> rest = weights.value().to_ints();
  for (std::int64_t& value : rest) value -= zero;
  std::vector<Array> parts;
  while (parts.empty() || std::ranges::count(rest, 0) < std::ssize(rest)) {
    std::vector<std::int64_t> part = rest;
    for (std::int64_t& value : part) value = std::clamp(value, -largest, largest);
    std::ranges::transform(rest, part, rest.begin(), std::minus<>());
    parts.push_back(Array::from_ints(DType::Int8, weights.shape(), part));
  }
  const std::int64_t depth = weights.shape()[1];
  const Tensor rows = builder.reshape(op.input(0), {op.input(0).shape().element_count() / depth, depth});
  const Tensor centered =
      builder.constant(Array::concatenated(parts, 1), Quantization::per_tensor(weights.quantization().scale(), 0));
  const Op dense = builder.copy(op, {builder.concatenate(std::vector(parts.size(), rows), 1), centered, op.input(2)});
  return {builder.reshape(dense.output(), op.output().shape())};
}

Values dense_as_convolution(Op op, const Builder& builder, const Limits&) {
  if (!can_convolve(op)) return {};
  const Shape& shape = op.input(1).shape();
  const Shape& result = op.output().shape();
  const Dim rows(result.element_count() / shape[0], !result.is_static());
  const Tensor data = builder.reshape(op.input(0), {1, rows, 1, shape[1]});
  const Tensor weights = builder.reshape(op.input(1), {shape[0], 1, 1, shape[1]});
  // LiteRT loads no convolution without a bias.
  const bool has_wide_sums = data.dtype() == DType::Int16 && op.get(attr::quantized_bias_type) != DType::Int32;
  const Tensor bias =
      op.input(2) ? builder.reshape(op.input(2), {shape[0]})
                  : lowering::zero_bias(builder, data, weights, shape[0], has_wide_sums ? DType::Int64 : DType::Int32);
  Attributes attributes;
  attributes.set(attr::padding, Padding::Valid).set(attr::activation, op.get(attr::activation));
  // LiteRT's convolution reads an int32 bias beside int16 data only if it is told to.
  const bool has_narrow_sums = data.dtype() == DType::Int16 && bias.dtype() == DType::Int32;
  attributes.set(attr::quantized_bias_type, has_narrow_sums ? DType::Int32 : op.get(attr::quantized_bias_type));
  const TensorType type = op.output().type().with_shape({1, rows, 1, shape[0]});
  return {builder.reshape(builder.op(OpCode::Conv2D, {data, weights, bias}, attributes, type), result)};
}

}  // namespace

bool can_convolve(Op dense) {
  const Tensor weights = dense.input(1);
  if (!has_plain_weights(dense) || weights.shape().element_count() == 0 || !dense.get(attr::weights_format).empty())
    return false;
  if (weights.dtype() != DType::UInt8 && weights.quantization().zero_point() != 0) return false;
  // The RESHAPE of the result can leave one size open, and must if the input has any.
  const Shape& result = dense.output().shape();
  const auto dynamic_sizes = std::ranges::count(result.dims(), true, &Dim::dynamic);
  return result.has_rank() && (dynamic_sizes == 1 || (dynamic_sizes == 0 && dense.input(0).shape().is_static()));
}

std::vector<Lowering> dense_lowerings() {
  using enum OpCode;
  constexpr auto fixed = Lowering::Needs::StaticShapes;
  return {
      {"matmul-as-dense",
       "Spell a product with a constant matrix as FULLY_CONNECTED",
       {BatchMatMul},
       matmul_as_dense,
       fixed},
      {"flatten-dense", "Run FULLY_CONNECTED on a matrix, between reshapes", {FullyConnected}, flatten_dense, fixed},
      {"dense-as-convolution", "Spell FULLY_CONNECTED as a 1x1 convolution", {FullyConnected}, dense_as_convolution},
      {"dense-as-matmul",
       "Spell FULLY_CONNECTED on computed weights as BATCH_MATMUL",
       {FullyConnected},
       dense_as_matmul,
       fixed},
      {"center-weights",
       "Take the zero point out of the weights of FULLY_CONNECTED",
       {FullyConnected},
       center_weights,
       fixed},
  };
}

}  // namespace tflpipe::targets
