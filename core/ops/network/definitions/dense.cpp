// FULLY_CONNECTED and BATCH_MATMUL.

#include <fmt/core.h>

#include <climits>
#include <numeric>

#include "ops/conditions.h"
#include "ops/network/layer.h"
#include "ops/shapes.h"
#include "ops/work.h"
#include "tflpipe/error.h"

namespace tflpipe::network {
namespace {

/// Multiplies `count` rows, and stores the results from `first_row` on.
template <class Sum, class T>
void multiply_and_store(const T* rows, std::int64_t count, const PackedMatrix<T>& matrix, const OutputStage<Sum>& stage,
                        std::int64_t first_row) {
  const std::int64_t depth = matrix.depth();
  const std::int64_t width = matrix.padded_columns();
  const std::int64_t block = rows_per_block(count, depth, width);
  const Scratch<Sum> sums = scratch<Sum>(block * width);
  for (std::int64_t first = 0; first < count; first += block) {
    const std::int64_t height = std::min(block, count - first);
    multiply(Rows<const T>{rows + (first * depth), height, depth}, matrix, Rows<Sum>{sums.get(), height, width});
    stage.store({sums.get(), height, width}, first_row + first);
  }
}

Shapes fully_connected_shapes(const ShapeQuery& query) {
  const Shape& data = input_shape(query, 0, 0, INT_MAX);
  const Shape& weights = input_shape(query, 1, 2);
  require_elements(query, 2, weights.dim(0));
  if (query.op.get(attr::keep_num_dims)) {
    require_same(data.dim(-1), weights.dim(1), "depth");
    return {{data.with(-1, weights.dim(0))}};
  }
  const Dim elements = std::accumulate(data.dims().begin(), data.dims().end(), Dim(1), std::multiplies<>());
  if (weights[1] == 0 || (!elements.dynamic && !weights.dim(1).dynamic && elements.size % weights[1] != 0)) {
    throw ModelError(fmt::format("an input {} cannot be cut into rows of {}", to_string(data), weights[1]));
  }
  return {{Shape{elements / weights.dim(1), weights.dim(0)}}};
}

template <class Sum>
class FullyConnected {
 public:
  explicit FullyConnected(LayerOperands layer) : layer_(std::move(layer)), cache_(layer_.weight_tensor()) {}

  void operator()(Inputs inputs, Outputs outputs) const {
    const Array& weights = inputs[1];
    const std::int64_t columns = weights.shape()[0];
    const std::int64_t depth = weights.shape()[1];
    const std::int64_t rows = static_cast<std::int64_t>(outputs[0].size()) / columns;
    const Factors<T> data = layer_.data<T>(inputs[0], depth);
    const OutputStage<Sum> stage(layer_, inputs, outputs[0]);
    if constexpr (std::is_same_v<Sum, float>) {
      if (rows == 1 && weights.dtype() == DType::Float32) {
        const Scratch<float> sums = scratch<float>(columns);
        multiply_unpacked(data.data, {weights.view<float>().data(), columns, depth}, sums.get());
        stage.store({sums.get(), 1, columns}, 0);
        return;
      }
    }
    const auto matrix = cache_.get(weights, [&] {
      return layer_.with_weights<T>(weights, {},
                                    [&](const T* values) { return PackedMatrix<T>({values, columns, depth}, depth); });
    });
    multiply_and_store(data.data, rows, *matrix, stage, 0);
  }

 private:
  using T = Factor<Sum>;

  LayerOperands layer_;
  WeightCache<PackedMatrix<T>> cache_;
};

Kernel prepare_fully_connected(Op op) {
  if (!op.get(attr::weights_format).empty()) throw NoKernelError("the evaluator has no kernel for shuffled weights");
  const LayerOperands layer(op);
  return layer.with_sum_type([&]<class Sum>(Sum) { return FullyConnected<Sum>(layer); });
}

Shape batch_of(const Shape& matrices) { return matrices.without(-1).without(-1); }

/// Which matrix of an operand is broadcast to matrix `index` of the result.
std::int64_t source_matrix(std::int64_t index, const Shape& result, const Shape& operand) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (int axis = -3; axis >= -operand.rank(); --axis) {
    source += index % result[axis] % operand[axis] * stride;
    index /= result[axis];
    stride *= operand[axis];
  }
  return source;
}

Shapes batch_matmul_shapes(const ShapeQuery& query) {
  const Shape& left = input_shape(query, 0, 2, INT_MAX);
  const Shape& right = input_shape(query, 1, 2, INT_MAX);
  const bool adj_x = query.op.get(attr::adj_x);
  const bool adj_y = query.op.get(attr::adj_y);
  if (query.op.input_count() != 2) throw ModelError("it takes two inputs");
  require_same(left.dim(adj_x ? -2 : -1), right.dim(adj_y ? -1 : -2), "depth");
  const std::optional<Shape> batch = broadcast(batch_of(left), batch_of(right));
  if (!batch) {
    throw ModelError(fmt::format("the batches of {} and {} do not broadcast", to_string(left), to_string(right)));
  }
  std::vector<Dim> dims = batch->dims();
  dims.push_back(left.dim(adj_x ? -1 : -2));
  dims.push_back(right.dim(adj_y ? -2 : -1));
  return {{Shape(std::move(dims))}};
}

template <class Sum>
class BatchMatMul {
 public:
  BatchMatMul(Op op, LayerOperands layer)
      : layer_(std::move(layer)), adj_x_(op.get(attr::adj_x)), adj_y_(op.get(attr::adj_y)), cache_(op.input(1)) {}

  void operator()(Inputs inputs, Outputs outputs) const {
    const Array left = adj_x_ ? inputs[0].transposed(swapping_last_two(inputs[0].shape().rank())) : inputs[0];
    const Shape& result = outputs[0].shape();
    const std::int64_t rows = result[-2];
    const std::int64_t depth = left.shape()[-1];
    const auto matrices = cache_.get(inputs[1], [&] { return pack(inputs[1], result[-1], depth); });
    const Factors<T> data = layer_.data<T>(left, depth);
    const OutputStage<Sum> stage(layer_, inputs, outputs[0]);
    const std::int64_t count = static_cast<std::int64_t>(outputs[0].size()) / rows / result[-1];
    for (std::int64_t i = 0; i < count; ++i) {
      multiply_and_store(data.data + (source_matrix(i, result, left.shape()) * rows * depth), rows,
                         (*matrices)[source_matrix(i, result, inputs[1].shape())], stage, i * rows);
    }
  }

 private:
  using T = Factor<Sum>;
  using Matrices = std::vector<PackedMatrix<T>>;

  Matrices pack(const Array& right, std::int64_t columns, std::int64_t depth) const {
    const Permutation depth_last = adj_y_ ? Permutation() : swapping_last_two(right.shape().rank());
    return layer_.with_weights<T>(right, depth_last, [&](const T* values) {
      Matrices matrices;
      for (std::int64_t i = 0, count = batch_of(right.shape()).element_count(); i < count; ++i) {
        matrices.emplace_back(Rows<const T>{values + (i * columns * depth), columns, depth}, depth);
      }
      return matrices;
    });
  }

  LayerOperands layer_;
  bool adj_x_;
  bool adj_y_;
  WeightCache<Matrices> cache_;
};

Kernel prepare_batch_matmul(Op op) {
  const LayerOperands layer(op);
  return layer.with_sum_type([&]<class Sum>(Sum) { return BatchMatMul<Sum>(op, layer); });
}

}  // namespace

void define_dense(const DefineOp& define) {
  define(OpCode::FullyConnected, layer(fully_connected_shapes, prepare_fully_connected), LayoutSensitive,
         FusesActivation, WeightLayout{.input_channel_axis = 1}, macs_by_output, Quantized{Weighted, i8 | u8 | i16},
         HasHybridKernel, Version{1, "1.5.0"}, Version{2, "1.10.0", option(attr::weights_format, "SHUFFLED4x16INT8")},
         Version{3, "1.14.0", hybrid_layer()}, Version{9, "2.3.0", asymmetric_hybrid_layer()},
         Version{4, "1.14.0", int8_layer(i8)}, Version{5, "2.0.0", option(attr::keep_num_dims)},
         Version{6, "2.1.0", {[](Op op) { return op.input_count() == 2; }}}, Version{7, "2.3.0", int16_layer()},
         Version{8, "2.3.0", {[](Op op) { return op.input(1) && op.input(1).is_sparse(); }}},
         Version{10, "2.11.0", int8_layer(i4)}, Version{11, "2.15.0", names_bias_type()},
         Version{12, "2.17.0", per_channel_hybrid_layer()}, Version{13, "2.18.0", int16_layer() && takes(i4, 1)},
         Version{14, "2.21.0", takes(i2, 1)});
  define(OpCode::BatchMatMul, layer(batch_matmul_shapes, prepare_batch_matmul), LayoutSensitive, matrix_product_macs,
         Quantized{Free, i8 | i16}, sum_of_products, MultipliesOperands, HasHybridKernel, WeightsInput{1},
         Version{1, "2.3.0"}, Version{4, "2.5.0", asymmetric_hybrid_layer()}, Version{2, "2.3.0", takes(i8)},
         Version{3, "2.4.0", takes(i16)});
}

}  // namespace tflpipe::network
