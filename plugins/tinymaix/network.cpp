#include "network.h"

#include <algorithm>

#include "targets/source.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::tinymaix {
namespace {

Slide slide_of(const Window& window, std::int64_t input) {
  return {window.size, window.stride, window.dilation, window.pad_before(input), window.pad_after(input)};
}

Array stored_weights(Op op, const Format& format) {
  const Tensor weights = lowering::constant_behind(op.input(1));
  if (!weights) lowering::refuse(runtime_name, op, "its weights must be constant");
  if (!format.is_int8()) return weights.real_value();

  const Quantization& quantization = weights.quantization();
  const bool symmetric = std::ranges::all_of(quantization.zero_points, [](std::int64_t zero) { return zero == 0; });
  const bool fits = weights.dtype() == DType::Int8 || weights.dtype() == DType::Int4;
  if (!fits || quantization.empty() || !symmetric) {
    lowering::refuse(runtime_name, op, "its weights must be int8, with zero points of 0");
  }
  return Array::from_floats(DType::Float32, weights.shape(), weights.value().to_floats());
}

std::vector<double> stored_bias(Op op, const Format& format) {
  if (!op.input(2)) return std::vector<double>(op.output().shape()[-1]);
  const Tensor bias = lowering::constant_behind(op.input(2));
  if (!bias) lowering::refuse(runtime_name, op, "its bias must be constant");
  if (format.is_int8()) {
    const std::vector<std::int64_t> values = bias.value().to_ints();
    return {values.begin(), values.end()};
  }
  const std::vector<float> values = bias.real_value().to_floats();
  return {values.begin(), values.end()};
}

}  // namespace

int Format::element_bytes() const {
  if (type == ElementType::Fp32) return 4;
  return type == ElementType::Fp16 ? 2 : 1;
}

Dims Dims::of(const Shape& shape) {
  const Shape padded = shape.padded_to(std::max(shape.rank(), 2));
  const int batch_axes = padded[0] == 1 ? 1 : 0;
  return {.rank = std::min(padded.rank() - batch_axes, 3),
          .height = padded.without(-1).without(-1).element_count(),
          .width = padded[-2],
          .channels = padded[-1]};
}

Operand Operand::of(Tensor tensor) {
  Operand operand{.dims = Dims::of(tensor.shape())};
  if (tensor.type().is_quantized()) {
    operand.scale = tensor.quantization().scale();
    operand.zero_point = static_cast<int>(tensor.quantization().zero_point());
  }
  return operand;
}

bool Operand::is_read_like(const Operand& other) const {
  return dims.height == other.dims.height && dims.width == other.dims.width && dims.channels == other.dims.channels &&
         scale == other.scale && zero_point == other.zero_point;
}

std::int64_t written_bytes(const TmdlLayer& layer, const Format& format) {
  const std::int64_t elements = align8(layer.output.dims.count() * format.element_bytes());
  const std::int64_t floats = align8(layer.output.dims.count() * 4);
  if (layer.is_output && format.dequantize_output && format.type != ElementType::Fp32) return elements + floats;
  return layer.kind == LayerKind::Softmax ? floats : elements;
}

TmdlLayer weighted_layer(Op op, const Format& format) {
  TmdlLayer layer{.kind = LayerKind::Dense,
                  .origin = op,
                  .input = Operand::of(op.input(0)),
                  .output = Operand::of(op.output()),
                  .activation = op.get(attr::activation)};
  Array weights = stored_weights(op, format);
  if (const auto window = window_of(op)) {
    const bool depthwise = op.is(OpCode::DepthwiseConv2D);
    const Shape& image = op.input(0).shape();
    if (image[0] != 1) lowering::refuse(runtime_name, op, "the batch must be 1");
    if (!depthwise && weights.shape()[3] != image[3])
      lowering::refuse(runtime_name, op, "it has no grouped convolution");
    layer.kind = depthwise ? LayerKind::Depthwise : LayerKind::Convolution;
    layer.depth_multiplier = depthwise ? static_cast<int>(weights.shape()[3] / image[3]) : 0;
    layer.vertical = slide_of(window->height, image[1]);
    layer.horizontal = slide_of(window->width, image[2]);
    weights = weights.transposed({0, 3, 1, 2});
  } else if (!op.get(attr::weights_format).empty()) {
    lowering::refuse(runtime_name, op, "its weights are shuffled");
  }
  layer.weights = weights.to_floats();
  layer.bias = stored_bias(op, format);
  if (format.is_int8()) layer.scales = op.input(1).quantization().scales;
  return layer;
}

bool pads_image(Op pad) {
  if (!pad.is(OpCode::Pad) || !pad.input(0).type().same_encoding(pad.output().type())) return false;
  const auto amounts = constant_ints(pad.input(1));
  return amounts && amounts->size() == 8 &&
         std::ranges::all_of(std::vector{0, 1, 6, 7}, [&](int index) { return (*amounts)[index] == 0; });
}

void absorb_padding(TmdlLayer& layer, Op pad) {
  const std::vector<std::int64_t> amounts = *constant_ints(pad.input(1));
  layer.vertical.pad_before += amounts[2];
  layer.vertical.pad_after += amounts[3];
  layer.horizontal.pad_before += amounts[4];
  layer.horizontal.pad_after += amounts[5];
  layer.input.dims = Dims::of(pad.input(0).shape());
}

}  // namespace tflpipe::tinymaix
