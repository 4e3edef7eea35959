// Convolutions, pools, matrix products and the like. The evaluator's kernels do the long sums, on unpadded windows.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reader/kernel.h"
#include "verify/eval/lone_operator.h"

namespace tflpipe::onnx::reader {
namespace {

/// The axes of input 0 after its batch and its channels.
int spatial_rank(const Operands& in) { return in[0].shape().rank() - 2; }

/// How a window moves along one of those.
struct Sliding {
  Sliding(const Operands& in, int index, std::int64_t taps)
      : stride(in.integers("strides", Integers(spatial_rank(in), 1)).at(index)),
        dilation(in.integers("dilations", Integers(spatial_rank(in), 1)).at(index)),
        before(in.integers("pads", Integers(2L * spatial_rank(in))).at(index)),
        after(in.integers("pads", Integers(2L * spatial_rank(in))).at(index + spatial_rank(in))),
        size(in[0].shape()[index + 2]),
        extent(((taps - 1) * dilation) + 1) {
    require(in.integers("kernel_shape", Integers(spatial_rank(in), taps)).at(index) == taps,
            "kernel_shape is not that of its weights");
    require(stride > 0 && before >= 0 && after >= 0, "a stride or pad is out of range");
    if (in.text("auto_pad", "NOTSET") == "NOTSET") return;
    require(in.text("auto_pad", "") == "SAME_UPPER", "it has an unknown auto_pad");
    const std::int64_t total = std::max<std::int64_t>(((size - 1) / stride * stride) + extent - size, 0);
    before = total / 2;
    after = total - before;
  }
  std::int64_t padded_size() const { return before + size + after; }

  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before;
  std::int64_t after;
  std::int64_t size;
  std::int64_t extent;
};

bool is_volume(const Array& x) { return x.shape().rank() == 5; }
Array channels_last(const Array& x) {
  return is_volume(x) ? x.transposed({0, 2, 3, 4, 1}) : x.transposed({0, 2, 3, 1});
}
Array channels_first(const Array& x) {
  return is_volume(x) ? x.transposed({0, 4, 1, 2, 3}) : x.transposed({0, 3, 1, 2});
}
Array float_zero() { return Array::zeros(DType::Float32, {}); }

std::vector<Sliding> filter_axes(const Operands& in) {
  require((spatial_rank(in) == 2 || spatial_rank(in) == 3) && in[1].shape().rank() == in[0].shape().rank(),
          "it takes pictures or volumes, and weights of their rank");
  std::vector<Sliding> axes;
  axes.reserve(spatial_rank(in));
  for (int index = 0; index < spatial_rank(in); ++index) axes.emplace_back(in, index, in[1].shape()[index + 2]);
  return axes;
}

Attributes unpadded(const std::vector<Sliding>& axes) {
  Attributes attributes;
  attributes.set(attr::padding, Padding::Valid);
  const auto state = [&](const Sliding& axis, const auto& stride, const auto& dilation) {
    attributes.set(stride, static_cast<int>(axis.stride));
    if (axis.dilation != 1) attributes.set(dilation, static_cast<int>(axis.dilation));
  };
  if (axes.size() == 3) state(axes.front(), attr::stride_d, attr::dilation_d);
  state(axes[axes.size() - 2], attr::stride_h, attr::dilation_h);
  state(axes.back(), attr::stride_w, attr::dilation_w);
  return attributes;
}

Results convolution(const Operands& in) {
  const Shape& filter = in[1].shape();
  const std::vector<Sliding> axes = filter_axes(in);
  require(in.integer("group", 1) * filter[1] == in[0].shape()[1], "its groups do not fit its channels");
  Array image = channels_last(in[0]);
  for (int index = 0; index < std::ssize(axes); ++index)
    image = cropped(image, index + 1, -axes[index].before, axes[index].padded_size(), float_zero());
  Attributes attributes = unpadded(axes);
  const Array bias = in.has(2) ? in[2] : Array();
  if (is_volume(image)) {
    return channels_first(
        eval::run_operator(OpCode::Conv3D, {image, in[1].transposed({2, 3, 4, 1, 0}), bias}, attributes));
  }
  if (filter[1] > 1)
    return channels_first(eval::run_operator(OpCode::Conv2D, {image, channels_last(in[1]), bias}, attributes));
  attributes.set(attr::depth_multiplier, static_cast<int>(filter[0] / in.integer("group", 1)));
  return channels_first(
      eval::run_operator(OpCode::DepthwiseConv2D, {image, in[1].transposed({1, 2, 3, 0}), bias}, attributes));
}

// Its pads are cut from the whole result, and output_padding is added at the end.
Results transposed_convolution(const Operands& in) {
  const std::vector<Sliding> axes = filter_axes(in);
  Integers whole{in[0].shape()[0]};
  for (const Sliding& axis : axes) whole.push_back(((axis.size - 1) * axis.stride) + axis.extent);
  whole.push_back(in[1].shape()[1]);
  const Array weights = is_volume(in[0]) ? in[1].transposed({2, 3, 4, 1, 0}) : in[1].transposed({1, 2, 3, 0});
  Array result = eval::run_operator(is_volume(in[0]) ? OpCode::Conv3DTranspose : OpCode::TransposeConv,
                                    {packed(DType::Int32, {std::ssize(whole)}, whole), weights, channels_last(in[0])},
                                    unpadded(axes));
  const Integers growth = in.integers("output_padding", Integers(axes.size()));
  for (int index = 0; index < std::ssize(axes); ++index) {
    const Sliding& axis = axes[index];
    const std::int64_t size = whole[index + 1] + growth.at(index) - axis.before - axis.after;
    result = cropped(result, index + 1, axis.before, size, float_zero());
  }
  return channels_first(in.has(2) ? combined("Add", result, in[2]) : result);
}

// Both a maximum and a mean can be taken along the columns first and then along the rows.
Results pool(const Operands& in, bool averages) {
  const bool counts_padding = in.integer("count_include_pad", 0) != 0;
  Array x = in[0];
  for (const int index : {1, 0}) {
    const Sliding window(in, index, in.integers("kernel_shape", {}).at(index));
    require(window.padded_size() >= window.extent && std::max(window.before, window.after) < window.extent &&
                window.dilation == 1 && in.integer("ceil_mode", 0) == 0,
            "its window does not fit");
    const std::int64_t count = ((window.padded_size() - window.extent) / window.stride) + 1;
    x = along<double>(x, index + 2, count, x.dtype(), [&](Reals& line) {
      const Reals given = std::exchange(line, {});
      for (std::int64_t start = -window.before; std::ssize(line) < count; start += window.stride) {
        const auto first = given.begin() + std::max<std::int64_t>(start, 0);
        const auto end = given.begin() + std::min(start + window.extent, window.size);
        const auto cells = static_cast<double>(counts_padding ? window.extent : end - first);
        line.push_back(averages ? std::reduce(first, end) / cells : *std::max_element(first, end));
      }
    });
  }
  return x;
}

/// `a` times the transpose of `b`, which is a matrix.
Array times_transposed(const Array& a, const Array& b) {
  require(a.shape()[-1] == b.shape()[1], "the inner sizes differ");
  return eval::run_operator(OpCode::FullyConnected, {a, b, {}}).reshaped(a.shape().with(-1, b.shape()[0]));
}

Array matrix_product(const Array& a, const Array& b) {
  require(a.dtype() == b.dtype() && a.shape()[-1] == b.shape()[-2], "its operands do not fit each other");
  if (a.dtype() == DType::Float32) {
    return b.shape().rank() == 2 ? times_transposed(a, b.transposed({1, 0}))
                                 : eval::run_operator(OpCode::BatchMatMul, {a, b});
  }
  const std::int64_t depth = b.shape()[-2];
  const std::int64_t columns = b.shape()[-1];
  const auto common = broadcast(a.shape().with(-1, 1), b.shape().with(-2, 1));
  require(common.has_value(), "its batches do not broadcast");
  const Reals left = reals_of(expanded(a, common->with(-1, depth)));
  const Reals right = reals_of(expanded(b, common->with(-2, depth)));
  Reals sums(common->element_count());
  for (std::int64_t index = 0; index < std::ssize(left); ++index) {
    const std::int64_t row = index / depth;
    const std::int64_t other = ((row / a.shape()[-2] * depth) + (index % depth)) * columns;
    for (std::int64_t column = 0; column < columns; ++column)
      sums[(row * columns) + column] += left[index] * right[other + column];
  }
  return packed(a.dtype(), *common, sums);
}

Results general_product(const Operands& in) {
  require(in[0].shape().rank() == 2 && in[1].shape().rank() == 2, "it takes matrices");
  require(in.integer("transA", 0) == 0 && in.real("alpha", 1) == 1 && in.real("beta", 1) == 1,
          "it has unknown options");
  const Array product = in.integer("transB", 0) != 0 ? times_transposed(in[0], in[1]) : matrix_product(in[0], in[1]);
  return in.has(2) ? combined("Add", product, in[2]) : product;
}

// For one direction. The gates come in the order input, output, forget, cell.
Results long_short_term_memory(const Operands& in) {
  const std::int64_t units = in.integer("hidden_size", 0);
  const Shape state = in[5].shape();
  require(state == Shape{1, in[0].shape()[1], units} && in[6].shape() == state, "its states do not fit");
  const auto matrix = [&](int index) { return in[index].reshaped({4 * units, in[index].shape()[-1]}); };
  const Array biases = in[3].reshaped({2, 4 * units});
  const Array bias = combined("Add", biases.gathered(0, sequence(1)), biases.gathered(0, sequence(1, 1)));
  const Array from_inputs = combined("Add", times_transposed(in[0], matrix(1)), bias);
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };

  Array hidden = in[5];
  Reals cells = reals_of(in[6]);
  const std::int64_t steps = in[0].shape()[0];
  std::vector<Array> all(steps);
  for (const std::int64_t time :
       in.text("direction", "forward") == "reverse" ? sequence(steps, steps - 1, -1) : sequence(steps)) {
    const Reals sums =
        reals_of(combined("Add", from_inputs.gathered(0, {&time, 1}), times_transposed(hidden, matrix(2))));
    Reals next(cells.size());
    for (std::int64_t index = 0; index < std::ssize(cells); ++index) {
      const auto gate = [&](int which) { return sums[(((index / units * 4) + which) * units) + (index % units)]; };
      cells[index] = (logistic(gate(2)) * cells[index]) + (logistic(gate(0)) * std::tanh(gate(3)));
      next[index] = logistic(gate(1)) * std::tanh(cells[index]);
    }
    all[time] = hidden = packed(DType::Float32, state, next);
  }
  return std::vector{Array::concatenated(all, 0).reshaped(state.inserted(0, steps)), hidden,
                     packed(DType::Float32, state, cells)};
}

/// Intersection over union of two boxes, each given by opposite corners.
float overlap(std::span<const float> a, std::span<const float> b) {
  float shared = 1;
  for (const int axis : {0, 1}) {
    const auto [a_low, a_high] = std::minmax(a[axis], a[axis + 2]);
    const auto [b_low, b_high] = std::minmax(b[axis], b[axis + 2]);
    shared *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
  }
  const auto area = [](std::span<const float> box) { return std::abs((box[2] - box[0]) * (box[3] - box[1])); };
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

Results non_max_suppression(const Operands& in) {
  const std::int64_t count = in[1].shape()[2];
  require(in[0].shape() == Shape{1, count, 4} && in[1].shape()[0] == 1, "it takes the boxes of one picture");
  const auto box = [&](std::int64_t index) { return in[0].view<float>().subspan(4 * index, 4); };
  const std::int64_t most = in.sizes(2).at(0);
  const float most_overlap = in[3].to_floats().at(0);
  const float least_score = in[4].to_floats().at(0);
  Integers found;
  for (std::int64_t kind = 0; kind < in[1].shape()[1]; ++kind) {
    const std::span<const float> scores = in[1].view<float>().subspan(kind * count, count);
    Integers candidates = sequence(count);
    std::erase_if(candidates, [&](std::int64_t index) { return !(scores[index] > least_score); });
    std::ranges::stable_sort(candidates, std::greater(), [&](std::int64_t index) { return scores[index]; });
    Integers taken;
    for (const std::int64_t index : candidates) {
      const auto covers = [&](std::int64_t other) { return overlap(box(index), box(other)) > most_overlap; };
      if (std::ssize(taken) >= most || std::ranges::any_of(taken, covers)) continue;
      taken.push_back(index);
      found.insert(found.end(), {0, kind, index});
    }
  }
  return packed(DType::Int64, {std::ssize(found) / 3, 3}, found);
}

}  // namespace

Kernels layer_kernels() {
  return {
      {"AveragePool", [](const Operands& in) { return pool(in, true); }},
      {"Conv", convolution},
      {"ConvTranspose", transposed_convolution},
      {"Gemm", general_product},
      {"LSTM", long_short_term_memory},
      {"MatMul", [](const Operands& in) { return matrix_product(in[0], in[1]); }},
      {"MaxPool", [](const Operands& in) { return pool(in, false); }},
      {"NonMaxSuppression", non_max_suppression},
  };
}

}  // namespace tflpipe::onnx::reader
