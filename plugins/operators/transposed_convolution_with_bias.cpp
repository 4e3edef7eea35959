#include <algorithm>
#include <numeric>

#include "format/custom_options.h"
#include "operators.h"
#include "tflpipe/error.h"

namespace tflpipe::operators {
namespace {

using Options = custom_ops::TransposedConvolution;

struct Axis {
  Axis(const Options& options, int axis, const Shape& image, const Shape& weights)
      : input(image.dim(axis)), taps(weights[axis]), stride(axis == 1 ? options.stride_h : options.stride_w) {
    if (options.padding == Padding::Same) {
      cropped = std::max<std::int64_t>(taps - ((input.size - 1) % stride) - 1, 0);
    }
  }

  Dim output() const { return ((input - 1) * stride) + taps - cropped; }
  /// The output cell that a tap of an input cell adds to; negative if it is cropped.
  std::int64_t target(std::int64_t cell, std::int64_t tap) const {
    const std::int64_t place = (cell * stride) + tap - (cropped / 2);
    return place < output().size ? place : -1;
  }

  Dim input;
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t cropped = 0;
};

std::optional<std::vector<Shape>> shapes(const ShapeQuery& query) {
  if (!std::ranges::all_of(query.shapes, &Shape::has_rank)) return std::nullopt;
  if (query.shapes.size() != 3 || query.shapes[0].rank() != 4 || query.shapes[1].rank() != 4 || !query.op.input(2)) {
    throw ModelError("it takes a 4-D image, 4-D weights and a bias");
  }
  const Shape& image = query.shapes[0];
  const Shape& weights = query.shapes[1];
  if ((image[3] != weights[3] && !image.dim(3).dynamic) || query.shapes[2].element_count() != weights[0]) {
    throw ModelError("its image, weights and bias differ in their channels");
  }
  const Options options = Options::of(query.op);
  return {{Shape{image.dim(0), Axis(options, 1, image, weights).output(), Axis(options, 2, image, weights).output(),
                 weights.dim(0)}}};
}

void convolve(const Options& options, std::span<const Array> inputs, Array& output) {
  const Axis height(options, 1, inputs[0].shape(), inputs[1].shape());
  const Axis width(options, 2, inputs[0].shape(), inputs[1].shape());
  const std::int64_t depth = inputs[0].shape()[3];
  const std::int64_t taps = height.taps * width.taps;
  const std::span<const float> weights = inputs[1].view<float>();
  const std::span<const float> bias = inputs[2].view<float>();
  const std::span<float> results = output.mutable_view<float>();
  for (auto next = results.begin(); next != results.end();) next = std::ranges::copy(bias, next).out;

  const float* cell = inputs[0].view<float>().data();
  for (std::int64_t row = 0; row < inputs[0].shape()[0] * height.input.size; ++row) {
    const std::int64_t first_output_row = row / height.input.size * height.output().size;
    for (std::int64_t x = 0; x < width.input.size; ++x, cell += depth) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const std::int64_t target_y = height.target(row % height.input.size, tap / width.taps);
        const std::int64_t target_x = width.target(x, tap % width.taps);
        if (target_y < 0 || target_x < 0) continue;
        const std::int64_t target = ((first_output_row + target_y) * width.output().size) + target_x;
        for (std::size_t filter = 0; filter < bias.size(); ++filter) {
          results[(target * bias.size()) + filter] +=
              std::transform_reduce(cell, cell + depth, weights.data() + (((filter * taps) + tap) * depth), 0.0F);
        }
      }
    }
  }
}

Kernel prepare(Op op) {
  return [options = Options::of(op)](std::span<const Array> inputs, std::span<Array> outputs) {
    convolve(options, inputs, outputs[0]);
  };
}

}  // namespace

CustomOperator transposed_convolution_with_bias() { return {shapes, prepare}; }

}  // namespace tflpipe::operators
