// TRANSPOSE_CONV and CONV_3D_TRANSPOSE. The window slides over the output: the product of each input cell with the
// weights is a patch, which is added to the cells under the window.

#include "ops/conditions.h"
#include "ops/network/layer.h"
#include "ops/network/windows.h"
#include "ops/work.h"

namespace tflpipe::network {
namespace {

Shapes transposed_shapes(const ShapeQuery& query) {
  const int rank = query.op.is(OpCode::Conv3DTranspose) ? 5 : 4;
  const WeightLayout layout = *weight_layout(query.op.code());
  const Shape& weights = input_shape(query, layout.weights, rank);
  const Shape& data = input_shape(query, layout.data, rank);
  const Dim filters = weights.dim(layout.output_channel_axis);
  require_same(data.dim(-1), weights.dim(-1), "input channels");
  require_elements(query, layout.bias, filters);
  const auto sizes = sizes_in(query, 0, rank);
  if (!sizes) return std::nullopt;

  const Shape output = Shape::of(*sizes);
  require_same(output.dim(0), data.dim(0), "batch size");
  require_same(output.dim(-1), filters, "output channels");
  // Refuses a window that cannot slide.
  shape_of_places(sized(windows_of(query.op), weights), output, filters);
  return {{output}};
}

template <class Sum>
class TransposedConvolution {
 public:
  TransposedConvolution(Op op, LayerOperands layer)
      : layer_(std::move(layer)), windows_(windows_of(op)), cache_(op.input(1)) {}

  void operator()(Inputs inputs, Outputs outputs) const {
    const Array& weights = inputs[1];
    const Shape& source = inputs[2].shape();
    const Sliding sliding = sliding_over(sized(windows_, weights.shape()), outputs[0].shape(), source);
    const std::int64_t filters = outputs[0].shape()[-1];
    const std::int64_t depth = source[-1];
    const auto matrix = cache_.get(weights, [&] {
      const Permutation taps_first = weights.shape().rank() == 4 ? Permutation{1, 2, 0, 3} : Permutation();
      return layer_.with_weights<T>(weights, taps_first, [&](const T* values) {
        return PackedMatrix<T>({values, sliding.taps() * filters, depth}, depth);
      });
    });

    const Factors<T> data = layer_.data<T>(inputs[2], sliding.places() * depth);
    const std::int64_t places = source[0] * sliding.places();
    const std::int64_t width = matrix->padded_columns();
    const std::int64_t block = rows_per_block(places, depth, width);
    const Scratch<Sum> memory = scratch<Sum>(block * width);
    std::vector<Sum> sums(outputs[0].size());
    WindowCursor cursor(sliding);
    for (std::int64_t first = 0; first < places; first += block) {
      const Rows<Sum> patches{memory.get(), std::min(block, places - first), width};
      multiply(Rows<const T>{data.data + (first * depth), patches.count, depth}, *matrix, patches);
      for (std::int64_t i = 0; i < patches.count; ++i, cursor.advance()) {
        cursor.for_each_tap([&](std::int64_t tap, std::int64_t cell) {
          Sum* const target = &sums[cell * filters];
          std::transform(target, target + filters, patches[i] + (tap * filters), target, std::plus<>());
        });
      }
    }
    OutputStage<Sum>(layer_, inputs, outputs[0]).store({sums.data(), std::ssize(sums) / filters, filters}, 0);
  }

 private:
  using T = Factor<Sum>;

  LayerOperands layer_;
  Windows windows_;
  WeightCache<PackedMatrix<T>> cache_;
};

Kernel prepare_transposed(Op op) {
  const LayerOperands layer(op);
  return layer.with_sum_type([&]<class Sum>(Sum) { return TransposedConvolution<Sum>(op, layer); });
}

}  // namespace

void define_transposed_convolution(const DefineOp& define) {
  define(OpCode::TransposeConv, layer(transposed_shapes, prepare_transposed), LayoutSensitive, FusesActivation,
         TakesPictures, Data{{1, 2, 3}}, WeightLayout{.data = 2, .bias = 3, .input_channel_axis = 3}, macs_by_input,
         Quantized{Weighted, i8 | u8 | i16}, Version{1, "1.9.0"}, Version{2, "2.2.0", takes(i8, 1)},
         Version{3, "2.3.0", {[](Op op) { return static_cast<bool>(op.input(3)); }}},
         Version{4, "2.13.0", !option(attr::activation, Activation::None)}, Version{5, "2.15.0", names_bias_type(2)});
  define(OpCode::Conv3DTranspose, layer(transposed_shapes, prepare_transposed), LayoutSensitive, FusesActivation,
         Data{{1, 2, 3}}, WeightLayout{.data = 2, .bias = 3, .output_channel_axis = 3, .input_channel_axis = 4},
         macs_by_input, Version{1, "2.6.0"});
}

}  // namespace tflpipe::network
