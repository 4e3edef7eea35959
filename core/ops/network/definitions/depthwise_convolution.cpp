// DEPTHWISE_CONV_2D. Data and weights are widened to the type of the sums.

#include <fmt/core.h>

#include "kernels/depthwise.h"
#include "ops/conditions.h"
#include "ops/network/layer.h"
#include "ops/network/windows.h"
#include "ops/work.h"
#include "tflpipe/error.h"

namespace tflpipe::network {
namespace {

// The runtimes ignore the option `depth_multiplier`, which files often have wrong.
Shapes depthwise_shapes(const ShapeQuery& query) {
  const Shape& image = input_shape(query, 0, 4);
  const Shape& weights = input_shape(query, 1, 4);
  const bool channels_known = !image.dim(3).dynamic && !weights.dim(3).dynamic;
  if (weights[0] != 1 || (channels_known && (image[3] == 0 || weights[3] % image[3] != 0))) {
    throw ModelError(fmt::format("weights {} do not fit an input of {} channels", to_string(weights), image[3]));
  }
  require_elements(query, 2, weights.dim(3));
  return {{shape_of_places(sized(windows_of(query.op), weights), image, weights.dim(3))}};
}

template <class T>
Factors<T> repeat_each(const T* values, std::int64_t count, std::int64_t times) {
  Scratch<T> result = scratch<T>(count * times);
  T* const target = result.get();
  for (std::int64_t i = 0; i < count; ++i) std::fill_n(target + (i * times), times, values[i]);
  return {target, std::move(result)};
}

template <class Sum>
class DepthwiseConvolution {
 public:
  DepthwiseConvolution(Op op, LayerOperands layer)
      : layer_(std::move(layer)), windows_(windows_of(op)), cache_(op.input(1)) {}

  void operator()(Inputs inputs, Outputs outputs) const {
    const Shape& image = inputs[0].shape();
    const Sliding sliding = sliding_over(sized(windows_, inputs[1].shape()), image, outputs[0].shape());
    const AxisSliding& height = sliding.height;
    const AxisSliding& width = sliding.width;
    const std::int64_t channels = outputs[0].shape()[3];
    const auto weights = cache_.get(inputs[1], [&] {
      return layer_.with_weights<Sum>(
          inputs[1], {}, [&](const Sum* values) { return std::vector(values, values + inputs[1].size()); });
    });
    Factors<Sum> data = layer_.data<Sum>(inputs[0], sliding.cells() * image[3]);
    if (channels != image[3]) data = repeat_each(data.data, inputs[0].size(), channels / image[3]);

    const OutputStage<Sum> stage(layer_, inputs, outputs[0]);
    const Scratch<Sum> sums = scratch<Sum>(width.places * channels);
    const std::vector<std::int64_t> run_starts = starts_of_runs(width);
    std::vector<DepthwiseTap<Sum>> taps;
    taps.reserve(sliding.taps());
    for (std::int64_t row = 0; row < image[0] * height.places; ++row) {
      const Sum* const picture = data.data + (row / height.places * sliding.cells() * channels);
      const std::int64_t y = row % height.places;
      const Taps high = height.taps(y);
      for (std::size_t i = 0; i + 1 < run_starts.size(); ++i) {
        const std::int64_t x = run_starts[i];
        const Taps wide = width.taps(x);
        taps.clear();
        for (std::int64_t h = high.first; h < high.end; ++h) {
          for (std::int64_t w = wide.first; w < wide.end; ++w) {
            taps.push_back({picture + (((height.cell(y, h) * width.cells) + width.cell(x, w)) * channels),
                            weights->data() + (((h * width.size) + w) * channels)});
          }
        }
        sum_depthwise<Sum>({taps, width.stride * channels, {&sums[x * channels], run_starts[i + 1] - x, channels}});
      }
      stage.store({sums.get(), width.places, channels}, row * width.places);
    }
  }

 private:
  /// Ends with the number of places.
  static std::vector<std::int64_t> starts_of_runs(const AxisSliding& width) {
    std::vector<std::int64_t> starts;
    starts.reserve(width.size + 1);
    for (std::int64_t x = 0; x < width.places; ++x) {
      if (x == 0 || width.taps(x) != width.taps(x - 1)) starts.push_back(x);
    }
    starts.push_back(width.places);
    return starts;
  }

  LayerOperands layer_;
  Windows windows_;
  WeightCache<std::vector<Sum>> cache_;
};

Kernel prepare_depthwise(Op op) {
  const LayerOperands layer(op);
  return layer.with_sum_type([&]<class Sum>(Sum) { return DepthwiseConvolution<Sum>(op, layer); });
}

}  // namespace

void define_depthwise_convolution(const DefineOp& define) {
  define(OpCode::DepthwiseConv2D, layer(depthwise_shapes, prepare_depthwise), LayoutSensitive, FusesActivation,
         TakesPictures, WeightLayout{.output_channel_axis = 3, .input_channel_axis = 3}, macs_by_output,
         Quantized{Weighted, i8 | u8 | i16}, HasHybridKernel, Version{1, "1.5.0"},
         Version{2, "1.12.0", !option(attr::dilation_h, 1) || !option(attr::dilation_w, 1)},
         Version{7, "2.11.0", int8_layer(i4)}, Version{3, "1.14.0", int8_layer(i8)},
         Version{4, "2.2.0", hybrid_layer()}, Version{6, "2.3.0", per_channel_hybrid_layer()},
         Version{5, "2.3.0", int16_layer()});
}

}  // namespace tflpipe::network
