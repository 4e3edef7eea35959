// CONV_2D and CONV_3D: the patch under each place of the window is one row of a matrix product.

#include <fmt/core.h>

#include "ops/conditions.h"
#include "ops/network/layer.h"
#include "ops/network/windows.h"
#include "ops/work.h"
#include "tflpipe/error.h"

namespace tflpipe::network {
namespace {

Shapes convolution_shapes(const ShapeQuery& query) {
  const int rank = query.op.is(OpCode::Conv3D) ? 5 : 4;
  const WeightLayout layout = *weight_layout(query.op.code());
  const Shape& image = input_shape(query, 0, rank);
  const Shape& weights = input_shape(query, 1, rank);
  const Dim filters = weights.dim(layout.output_channel_axis);
  const Dim group_channels = weights.dim(layout.input_channel_axis);
  const Dim groups = group_channels.size > 0 ? image.dim(-1) / group_channels : Dim(0);
  if (!groups.dynamic &&
      (groups.size == 0 || image[-1] % group_channels.size != 0 || filters.size % groups.size != 0)) {
    throw ModelError(fmt::format("weights {} do not fit an input of {} channels", to_string(weights), image[-1]));
  }
  require_elements(query, layout.bias, filters);
  return {{shape_of_places(sized(windows_of(query.op), weights), image, filters)}};
}

/// The channels of an image that one group of filters reads.
template <class T>
struct ChannelGroup {
  const T* data;
  std::int64_t channels;
  std::int64_t cell_stride;
};

template <class T>
void gather_patches(const Sliding& sliding, ChannelGroup<T> group, WindowCursor& cursor, Rows<T> patches) {
  const bool rows_are_contiguous = sliding.width.dilation == 1 && group.channels == group.cell_stride;
  for (std::int64_t i = 0; i < patches.count; ++i, cursor.advance()) {
    T* const patch = patches[i];
    const auto copy = [&](std::int64_t tap, std::int64_t cell, std::int64_t count = 1) {
      std::copy_n(group.data + (cell * group.cell_stride), count * group.channels, patch + (tap * group.channels));
    };
    if (!cursor.is_inside()) std::fill_n(patch, patches.stride, T{});
    if (rows_are_contiguous) cursor.for_each_row(copy);
    else cursor.for_each_tap(copy);
  }
}

template <class Sum>
class Convolution {
 public:
  Convolution(Op op, LayerOperands layer) : layer_(std::move(layer)), windows_(windows_of(op)), cache_(op.input(1)) {}

  void operator()(Inputs inputs, Outputs outputs) const {
    const Shape& image = inputs[0].shape();
    const Sliding sliding = sliding_over(sized(windows_, inputs[1].shape()), image, outputs[0].shape());
    const std::int64_t group_channels = inputs[1].shape()[3];
    const std::int64_t groups = image[-1] / group_channels;
    const std::int64_t filters = outputs[0].shape()[-1];
    const std::int64_t depth = sliding.taps() * group_channels;
    const auto pack_weights = [&] { return pack(inputs[1], groups, filters / groups, depth); };
    auto matrices = cache_.get(inputs[1], pack_weights);
    // An input of other channels than before makes other groups of the same weights.
    if (std::ssize(*matrices) != groups) matrices = std::make_shared<const Matrices>(pack_weights());

    const Factors<T> data = layer_.data<T>(inputs[0], sliding.cells() * image[-1]);
    const OutputStage<Sum> stage(layer_, inputs, outputs[0]);
    const std::int64_t places = image[0] * sliding.places();
    const std::int64_t block = rows_per_block(places, depth, filters);
    const bool cells_are_patches = sliding.taps() == 1 && sliding.places() == sliding.cells();
    const Scratch<T> patches = scratch<T>(cells_are_patches ? 0 : block * depth);
    // What a group writes past its own columns, the next group overwrites.
    const std::int64_t width = filters + PackedMatrix<T>::panel_width;
    const Scratch<Sum> sums = scratch<Sum>(block * width);
    WindowCursor cursor(sliding);
    for (std::int64_t first = 0; first < places; first += block) {
      const std::int64_t count = std::min(block, places - first);
      const WindowCursor start = cursor;
      for (std::int64_t g = 0; g < groups; ++g) {
        const ChannelGroup<T> group{data.data + (g * group_channels), group_channels, image[-1]};
        Rows<const T> rows{patches.get(), count, depth};
        if (cells_are_patches) {
          rows = {group.data + (first * group.cell_stride), count, group.cell_stride};
        } else {
          cursor = start;
          gather_patches(sliding, group, cursor, Rows<T>{patches.get(), count, depth});
        }
        multiply(rows, (*matrices)[g], Rows<Sum>{sums.get() + (g * filters / groups), count, width});
      }
      stage.store({sums.get(), count, width}, first);
    }
  }

 private:
  using T = Factor<Sum>;
  using Matrices = std::vector<PackedMatrix<T>>;

  Matrices pack(const Array& weights, std::int64_t groups, std::int64_t columns, std::int64_t depth) const {
    const Permutation filters_first = weights.shape().rank() == 5 ? Permutation{4, 0, 1, 2, 3} : Permutation();
    return layer_.with_weights<T>(weights, filters_first, [&](const T* values) {
      Matrices matrices;
      for (std::int64_t g = 0; g < groups; ++g) {
        matrices.emplace_back(Rows<const T>{values + (g * columns * depth), columns, depth}, depth);
      }
      return matrices;
    });
  }

  LayerOperands layer_;
  Windows windows_;
  WeightCache<Matrices> cache_;
};

Kernel prepare_convolution(Op op) {
  const LayerOperands layer(op);
  return layer.with_sum_type([&]<class Sum>(Sum) { return Convolution<Sum>(op, layer); });
}

bool is_grouped(Op op) {
  const auto channels = [](Tensor tensor) { return tensor && tensor.shape().rank() > 3 ? tensor.shape()[3] : 0; };
  return op.input(0) && op.input(0).shape().rank() == 4 && channels(op.input(0)) != channels(op.input(1));
}

}  // namespace

void define_convolution(const DefineOp& define) {
  define(OpCode::Conv2D, layer(convolution_shapes, prepare_convolution), LayoutSensitive, FusesActivation,
         TakesPictures, WeightLayout{.input_channel_axis = 3}, macs_by_output, Quantized{Weighted, i8 | u8 | i16},
         HasHybridKernel, Version{1, "1.5.0"}, Version{2, "1.14.0", hybrid_layer()},
         Version{5, "2.4.0", per_channel_hybrid_layer()}, Version{3, "1.14.0", int8_layer(i8)},
         Version{4, "2.3.0", int16_layer()}, Version{6, "2.9.0", {is_grouped}}, Version{7, "2.11.0", int8_layer(i4)},
         Version{8, "2.15.0", names_bias_type()});
  define(OpCode::Conv3D, layer(convolution_shapes, prepare_convolution), LayoutSensitive, FusesActivation,
         WeightLayout{.output_channel_axis = 4, .input_channel_axis = 3}, macs_by_output, Version{1, "2.5.0"});
}

}  // namespace tflpipe::network
