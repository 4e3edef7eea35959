#include "ops/network/recurrent.h"

#include <cmath>

#include "kernels/fixed_point.h"
#include "ops/resolved/layers.h"
#include "tflpipe/error.h"

namespace tflpipe::network {

Sequences::Sequences(const Shape& shape, bool time_major)
    : time_major(time_major),
      count(shape.dim(shape.rank() == 3 && time_major ? 1 : 0)),
      steps(shape.rank() == 3 ? shape[time_major ? 0 : 1] : 1) {}

std::vector<Direction> directions_of(Op op) {
  if (!op.is_any({OpCode::BidirectionalSequenceRnn, OpCode::BidirectionalSequenceLstm})) return {Direction{}};
  const bool merged = op.get(attr::merge_outputs);
  return {Direction{}, Direction{.backward = true, .output = merged ? 0 : 1, .comes_second = merged}};
}

Kernel in_each_direction(Op op, const std::function<Kernel(Direction)>& prepare) {
  std::vector<Kernel> kernels;
  for (const Direction direction : directions_of(op)) kernels.push_back(prepare(direction));
  return [kernels](Inputs inputs, Outputs outputs) {
    for (const Kernel& kernel : kernels) kernel(inputs, outputs);
  };
}

std::vector<Shape> recurrent_shapes(Op op, const Shape& input, std::span<const Dim> sizes) {
  if (std::ranges::count(sizes, Dim(0)) > 0) throw ModelError("it has no units");
  if (directions_of(op).back().comes_second) return {input.with(-1, sizes[0] + sizes[1])};
  std::vector<Shape> shapes;
  for (const Dim size : sizes) shapes.push_back(input.with(-1, size));
  return shapes;
}

RealProjection::RealProjection(Op op, int index)
    : index_(index), weights_(required_input(op, index)), rounding_(input_rounding(op, weights_)), cache_(weights_) {
  require_types(
      op, weights_.dtype() == DType::Float32 || (weights_.type().is_quantized() && bit_width(weights_.dtype()) <= 8));
}

void RealProjection::add_product(Inputs inputs, std::span<const float> row, std::span<float> sums) const {
  const std::int64_t depth = std::ssize(row);
  const auto matrix = cache_.get(inputs[index_], [&] {
    return PackedMatrix<float>({real_weights(weights_, inputs[index_]).view<float>().data(), std::ssize(sums), depth},
                               depth);
  });
  const Scratch<float> product = scratch<float>(matrix->padded_columns());
  multiply({rounded(row, depth, rounding_).data, 1, depth}, *matrix, {product.get(), 1, matrix->padded_columns()});
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += product[i];
}

IntegerProjection::IntegerProjection(Op op, int index) : index_(index), cache_(required_input(op, index)) {
  require_types(op, op.input(index).dtype() == DType::Int8);
  require_quantized(op.input(index));
}

std::shared_ptr<const PackedMatrix<std::int16_t>> IntegerProjection::packed(const Array& weights) const {
  return cache_.get(weights, [&] {
    const Shape& shape = weights.shape();
    return PackedMatrix<std::int16_t>({centered<std::int16_t>(weights, 0).data, shape[0], shape[1]}, shape[1]);
  });
}

void activate(Activation activation, std::span<float> values) {
  const Clamp<float> clamp = float_clamp(activation);
  for (float& x : values) {
    if (activation == Activation::Tanh) x = std::tanh(x);
    else if (activation == Activation::SignBit) x = std::signbit(x) ? 1 : 0;
    else x = clamp(x);
  }
}

}  // namespace tflpipe::network
