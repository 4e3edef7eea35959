#include "targets/placement/cmsis_nn.h"

#include "ops/resolved/recurrent.h"
#include "targets/placement/operands.h"

namespace tflpipe::placement {
namespace {

/// A convolution's geometry, as the library's functions for buffer sizes see it.
struct Geometry {
  struct Axis {
    std::int64_t input;
    std::int64_t output;
    std::int64_t taps;
    std::int64_t stride;
    std::int64_t dilation;

    std::int64_t total_padding() const { return ((output - 1) * stride) + ((taps - 1) * dilation) + 1 - input; }
    std::int64_t padding() const { return std::max<std::int64_t>(total_padding(), 0) / 2; }
  };

  Geometry(Op op, Tensor input)
      : height{extent(input, 1), extent(op.output(), 1), extent(op.input(1), 1), std::max(op.get(attr::stride_h), 1),
               op.get(attr::dilation_h)},
        width{extent(input, 2), extent(op.output(), 2), extent(op.input(1), 2), std::max(op.get(attr::stride_w), 1),
              op.get(attr::dilation_w)},
        channels(extent(input, 3)),
        output_channels(extent(op.output(), 3)) {}

  std::int64_t patch() const { return product({height.taps, width.taps, channels}); }
  bool is_dilated() const { return height.dilation != 1 || width.dilation != 1; }

  Axis height;
  Axis width;
  std::int64_t channels;
  std::int64_t output_channels;
};

/// Two patches widened to 16 bits, or on Helium four as they are.
std::int64_t im2col_bytes(const Geometry& geometry, bool helium) {
  return 4 * round_up(geometry.patch(), helium ? 16 : 4);
}

/// Helium's one-dimensional convolution only buffers the padded ends of the row.
std::int64_t row_ends_bytes(const Geometry& geometry) {
  const Geometry::Axis& axis = geometry.width;
  const std::int64_t padding = axis.padding();
  const std::int64_t odd = axis.total_padding() % 2;
  const auto outputs_over = [&](std::int64_t cells) {
    return cells == 0 ? 0 : std::max<std::int64_t>((cells + axis.stride - 1) / axis.stride, 1);
  };
  if (outputs_over(padding) + outputs_over(padding + odd) > axis.output) return im2col_bytes(geometry, true);
  const std::int64_t right = odd != 0 ? outputs_over(padding + odd) : padding;
  return product({axis.taps + std::max(padding, right - 1), geometry.channels});
}

std::int64_t convolution_bytes(const Geometry& geometry, bool is_grouped, bool helium) {
  const auto& [height, width, channels, output_channels] = geometry;
  if (is_grouped) return im2col_bytes(geometry, helium);
  if (height.taps == 1 && width.taps == 1 && !geometry.is_dilated()) {
    // Only Arm's own compiler takes this buffer.
    return !helium && height.stride == 1 && width.stride == 1 ? 4 * channels : 0;
  }
  const bool is_one_row = height.input == 1 && height.taps == 1 && width.dilation == 1;
  if (helium && is_one_row && width.stride * channels % 4 == 0) return row_ends_bytes(geometry);
  return im2col_bytes(geometry, helium);
}

std::int64_t depthwise_bytes(Op op, bool helium) {
  constexpr int helium_channel_block = 124;
  const Geometry geometry(op, op.input(0));
  const auto& [height, width, channels, output_channels] = geometry;
  const bool is_8_bit = has_type(op.input(1), DType::Int8);
  if (helium && is_8_bit && channels == 1 && output_channels > 1) {
    return convolution_bytes(geometry, false, helium) + elements(op.input(1));
  }
  if (channels != output_channels || extent(op.input(0), 0) != 1 || geometry.is_dilated()) return 0;
  if (helium) return product({4, helium_channel_block, height.taps, width.taps});
  const bool has_own_kernel = is_8_bit && height.taps == 3 && width.taps == 3;
  return has_own_kernel ? 0 : 2 * geometry.patch();
}

void adjust_convolution(Op op, bool helium, KernelNeeds& needs) {
  const Tensor input = op.input(0);
  needs.state += 8;
  needs.scratch.clear();
  if (has_type(input, DType::Float32)) {
    needs.tables.clear();
  } else if (op.is(OpCode::DepthwiseConv2D)) {
    if (has_type(input, DType::Int8)) needs.scratch = {depthwise_bytes(op, helium)};
  } else if (const Geometry geometry(op, input); has_type(input, DType::Int16)) {
    needs.scratch = {helium ? 8 * round_up(geometry.patch(), 8) : 4 * geometry.patch()};
  } else {
    needs.scratch = {convolution_bytes(geometry, extent(op.input(1), 3) != geometry.channels, helium)};
  }
}

void adjust_transposed_convolution(Op op, bool helium, KernelNeeds& needs) {
  needs.state += 8;
  if (!has_type(op.input(2), DType::Int8)) return;
  const Geometry geometry(op, op.input(2));
  const auto& [height, width, channels, output_channels] = geometry;
  if (height.stride <= 2 && width.stride <= 2 && channels > 16) {
    needs.scratch = {im2col_bytes(geometry, helium), elements(op.input(1))};
    return;
  }
  const std::int64_t columns = ((width.input - 1) * width.stride) + std::max(width.taps, height.stride);
  needs.scratch = {product({4, columns, std::max(height.taps, height.stride), output_channels}), 0};
}

void adjust_dense(Op op, bool helium, KernelNeeds& needs) {
  needs.state += 32;
  needs.scratch.clear();
  if (!has_type(op.input(0), DType::Int8) || !has_type(op.input(1), DType::Int8)) return;
  const std::int64_t depth = extent(op.input(1), -1);
  const std::int64_t units = extent(op.output(), -1);
  if (rank_of(op.output()) > 2 && depth % 4 == 0) {
    if (!op.input(1).quantization().is_per_axis()) needs.scratch.push_back(8 * units);
    if (!helium) needs.scratch.push_back(4 * depth);
  } else if (helium) {
    const bool is_constant = op.input(1).is_constant() && (!op.input(2) || op.input(2).is_constant());
    (is_constant ? needs.tables : needs.scratch).push_back(4 * units);
  }
}

void adjust_lstm(Op op, KernelNeeds& needs) {
  needs.state += 320;
  if (has_type(op.input(0), DType::Float32)) return;
  needs.scratch.pop_back();
  const int bias_bytes = has_type(op.input(0), DType::Int16) ? 8 : 4;
  needs.tables.assign(8, bias_bytes * extent(op.input(LstmInputs(op).output_state()), -1));
}

}  // namespace

void adjust_for_cmsis_nn(Op op, bool helium, KernelNeeds& needs) {
  const bool is_int8 = has_type(op.input(0), DType::Int8);
  switch (op.code()) {
    case OpCode::Conv2D:
    case OpCode::DepthwiseConv2D:
      adjust_convolution(op, helium, needs);
      std::erase(needs.scratch, 0);
      break;
    case OpCode::TransposeConv: adjust_transposed_convolution(op, helium, needs); break;
    case OpCode::FullyConnected: adjust_dense(op, helium, needs); break;
    case OpCode::UnidirectionalSequenceLstm: adjust_lstm(op, needs); break;
    case OpCode::AveragePool2D:
      if (!helium && !has_type(op.input(0), DType::Float32)) needs.scratch = {4 * extent(op.input(0), 3)};
      [[fallthrough]];
    case OpCode::MaxPool2D:
    case OpCode::Softmax: needs.state += 8; break;
    case OpCode::BatchMatMul:
      needs.state += 24;
      if (helium && is_int8) needs.scratch = {4 * extent(op.output(), -1)};
      break;
    case OpCode::Svdf:
      needs.state += 12;
      if (helium && is_int8) needs.tables = {4 * extent(op.input(1), 0)};
      break;
    default: break;
  }
}

}  // namespace tflpipe::placement
