#include <algorithm>
#include <functional>
#include <numeric>

#include "format/custom_options.h"
#include "ops/dynamic_range.h"
#include "ops/families.h"
#include "ops/network/windows.h"
#include "ops/shapes.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::onnx {
namespace {

/// An integer kernel adds its bias at the product of the other two scales, whatever the bias tensor says.
Wire bias_of(Converter& c, Tensor bias, Tensor data, Tensor weights) {
  if (!bias) return {};
  if (!is_integer(bias.dtype()) || !data.type().is_quantized()) return c.real(bias);
  Quantization products{.scales = weights.quantization().scales, .zero_points = {}};
  for (float& scale : products.scales) scale *= data.quantization().scale();
  products.zero_points.resize(products.scales.size());
  if (bias.dtype() == DType::Int32) return c.decode(c.stored(bias), {DType::Int32, bias.shape(), products});
  if (!bias.is_constant()) unsupported("its bias must be constant");
  return c.net.constant(dequantize(bias.value(), products));
}

bool pads_depend_on_size(const Window& window, Dim size) {
  return window.padding == Padding::Same && size.dynamic && window.stride > 1 && window.extent() > 1;
}

/// One for each axis between the batch and the channels.
using Windows = std::vector<Window>;

template <class Measure>
Ints of_each(const Windows& windows, Measure measure) {
  Ints values;
  for (const Window& window : windows) values.push_back(std::invoke(measure, window));
  return values;
}

Layout channels_first(Tensor image) { return image.shape().rank() == 5 ? Layout{0, 4, 1, 2, 3} : nchw(); }

/// ONNX has the two axes of channels first, and swaps them for a transposed convolution, as LiteRT does in 3-D.
Layout volume_filter() { return {4, 3, 0, 1, 2}; }

bool is_dilated(const Window& window) { return window.dilation > 1; }

Value::Map step_attributes(const Windows& windows) {
  Value::Map attributes{{"strides", of_each(windows, &Window::stride)}};
  if (std::ranges::any_of(windows, is_dilated))
    attributes.emplace_back("dilations", of_each(windows, &Window::dilation));
  return attributes;
}

/// `pads` is further padding: before each axis, then after each.
Value::Map window_attributes(const Windows& windows, const Shape& image, Ints pads = {}) {
  const int count = static_cast<int>(windows.size());
  Value::Map attributes = step_attributes(windows);
  attributes.emplace(attributes.begin(), "kernel_shape", of_each(windows, &Window::size));
  pads.resize(2 * windows.size());
  bool are_open = false;
  for (int axis = 0; axis < count; ++axis) {
    are_open |= pads_depend_on_size(windows[axis], image.dim(axis + 1));
    pads[axis] += windows[axis].pad_before(image[axis + 1]);
    pads[axis + count] += windows[axis].pad_after(image[axis + 1]);
  }
  const auto has_gaps = [](const Window& window) { return is_dilated(window) || window.size < window.stride; };
  if (are_open && std::ranges::any_of(windows, has_gaps))
    unsupported("the padding of this window needs a fixed size; give one with --set shapes=...");
  if (are_open) attributes.emplace_back("auto_pad", "SAME_UPPER");
  else attributes.emplace_back("pads", pads);
  return attributes;
}

void convolution(Converter& c, Op op) {
  const Tensor image = op.input(0);
  const Tensor filter = op.input(1);
  const bool depthwise = op.is(OpCode::DepthwiseConv2D);

  // A PAD of rows and columns becomes the convolution's own padding.
  Tensor source = image;
  Ints extra(4);
  const Op pad = image.producer();
  if (pad.is(OpCode::Pad) && op.get(attr::padding) == Padding::Valid) {
    const Ints amounts = constant_ints(pad.input(1)).value_or(Ints(8, 1));
    if (amounts[0] + amounts[1] + amounts[6] + amounts[7] == 0) {
      source = pad.input(0);
      extra = {amounts[2], amounts[4], amounts[3], amounts[5]};
    }
  }

  Value::Map attributes = window_attributes(network::spatial_windows(op), image.shape(), extra);
  attributes.emplace_back("group", image.shape()[3] / (depthwise ? 1 : filter.shape()[3]));
  const std::vector inputs{as_kernel_sees(c, op, c.real(source, nchw()), {1, 2, 3}),
                           c.real(filter, depthwise ? Layout{3, 0, 1, 2} : nchw()),
                           bias_of(c, op.input(2), image, filter)};
  c.define_activated(op, c.net.add("Conv", inputs, attributes), nchw());
}

void volume_convolution(Converter& c, Op op) {
  const Tensor volume = op.input(0);
  const std::vector inputs{c.real(volume, channels_first(volume)), c.real(op.input(1), volume_filter()),
                           bias_of(c, op.input(2), volume, op.input(1))};
  const Wire result = c.net.add("Conv", inputs, window_attributes(network::spatial_windows(op), volume.shape()));
  c.define_activated(op, result, channels_first(volume));
}

void pool(Converter& c, Op op, const char* type) {
  const Tensor image = op.input(0);
  c.define_activated(
      op, c.net.add(type, {c.real(image, nchw())}, window_attributes(network::spatial_windows(op), image.shape())),
      nchw());
}

Ints axes_from(std::int64_t first, const Windows& windows) {
  Ints axes(windows.size());
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

/// Cuts a transposed convolution's whole result down to the sizes that the model works out at run time.
Wire crop_at_run_time(Network& net, Wire whole, Wire sizes, const Windows& windows) {
  const Ints strides = of_each(windows, &Window::stride);
  Wire begin = net.ints(Ints(windows.size()));
  if (windows.front().padding == Padding::Same) {
    const Wire last_step = net.add("Mod", {net.add("Sub", {sizes, net.ints({1})}), net.ints(strides)});
    const Ints reaches = of_each(windows, [](const Window& window) { return window.extent() - 1; });
    const Wire total = net.add("Sub", {net.ints(reaches), last_step});
    begin = net.add("Div", {net.add("Max", {total, begin}), net.ints({2})});
  }
  Ints room(windows.size() + 4);
  room.insert(room.end(), strides.begin(), strides.end());
  const Wire roomy = net.add("Pad", {whole, net.ints(room)});
  return net.add("Slice", {roomy, begin, net.add("Add", {begin, sizes}), net.ints(axes_from(2, windows))});
}

/// `sizes` is the tensor that holds the result's shape, if there is one.
void transposed_convolution(Converter& c, Op op, const Windows& windows, Tensor image, Tensor bias, Tensor sizes) {
  Network& net = c.net;
  const int count = static_cast<int>(windows.size());
  const Tensor filter = op.input(1);
  const Shape& shape = op.output().shape();
  const Layout layout = channels_first(image);
  std::vector inputs{as_kernel_sees(c, op, c.real(image, layout), {1, 2, 3}),
                     c.real(filter, count == 3 ? volume_filter() : Layout{3, 0, 1, 2})};
  const Wire offsets = bias_of(c, bias, image, filter);
  Value::Map attributes = step_attributes(windows);

  if (!shape.without(-1).without(0).is_static()) {
    if (!sizes) unsupported("it needs a fixed size; give one with --set shapes=...");
    const Wire whole = net.add("ConvTranspose", inputs, attributes);
    Wire cropped = crop_at_run_time(net, whole, net.slice(c.indices(sizes), 0, 1, count + 1), windows);
    if (offsets) cropped = net.add("Add", {cropped, net.unsqueeze(offsets, axes_from(1, windows))});
    return c.define_activated(op, cropped, layout);
  }

  Ints pads(2 * windows.size());
  Ints growth(count);
  for (int axis = 0; axis < count; ++axis) {
    const Window& along = windows[axis];
    pads[axis] = along.pad_before(shape[axis + 1]);
    const std::int64_t excess =
        ((image.shape()[axis + 1] - 1) * along.stride) + along.extent() - pads[axis] - shape[axis + 1];
    pads[axis + count] = std::max<std::int64_t>(excess, 0);
    growth[axis] = std::max<std::int64_t>(-excess, 0);
    if (growth[axis] >= along.stride) unsupported("its result is larger than its input can fill");
  }
  attributes.insert(attributes.end(), {{"pads", pads}, {"output_padding", growth}});
  inputs.push_back(offsets);
  c.define_activated(op, net.add("ConvTranspose", inputs, attributes), layout);
}

void mediapipe_transposed_convolution(Converter& c, Op op) {
  const auto [padding, stride_h, stride_w] = custom_ops::TransposedConvolution::of(op);
  const Shape& filter = op.input(1).shape();
  const Windows windows{Window{filter[1], stride_h, 1, padding}, Window{filter[2], stride_w, 1, padding}};
  transposed_convolution(c, op, windows, op.input(0), op.input(2), {});
}

/// Weights [units, depth] whose columns are in the order in which `layout` holds an image's elements.
Wire weights_for_layout(Converter& c, Constant weights, const Shape& image, const Layout& layout) {
  const Shape matrix = weights.value.shape();
  weights.value = weights.value.reshaped(image.with(0, 1).inserted(0, matrix[0]));
  Ints order{0};
  for (const int axis : layout.axes()) order.push_back(axis + 1);
  return c.real(weights, *Layout::of(order), matrix);
}

void dense(Converter& c, Op op) {
  Network& net = c.net;
  const Tensor data = op.input(0);
  const Tensor weights = op.input(1);
  const std::int64_t depth = weights.shape()[1];
  const Shape& shape = op.output().shape();
  if (shape.rank() != 2) {
    const Wire product = net.add("MatMul", {as_kernel_sees(c, op, c.real(data), {-1}), c.real(weights, {1, 0})});
    const Wire bias = bias_of(c, op.input(2), data, weights);
    return c.define_activated(op, bias ? net.add("Add", {product, bias}) : product, natural(shape));
  }

  // An image is flattened in whatever layout it has, and the weights' columns are put in that order instead.
  Tensor image = data;
  while (has_trait(image.producer(), Trait::Reshapes)) image = image.producer().input(0);
  const Layout layout = c.layout_of(image);
  const auto constant = Constant::of(weights);
  const bool reorders = constant && constant->quantization.axis == 0 && !layout.is_identity() &&
                        (layout[0] == 0 || image.shape().dim(0) == Dim(1)) && image.shape().without(0).is_static() &&
                        image.shape().without(0).element_count() == depth;
  Wire rows = reorders ? c.stored(image, layout) : c.stored(data);
  if (reorders || data.shape().rank() != 2 || data.shape().dim(1) != Dim(depth)) rows = net.reshape(rows, {-1, depth});

  const std::vector inputs{as_kernel_sees(c, op, c.decode(rows, data.type()), {1}),
                           reorders ? weights_for_layout(c, *constant, image.shape(), layout) : c.real(weights),
                           bias_of(c, op.input(2), data, weights)};
  c.define_activated(op, net.add("Gemm", inputs, {{"transB", 1}}), natural(shape));
}

// For an int32 result LiteRT multiplies the stored numbers, and minds neither scales nor zero points.
void matrix_product(Converter& c, Op op) {
  const bool is_raw = op.input(0).dtype() == DType::Int8 && op.output().dtype() == DType::Int32;
  const auto operand = [&](int index, bool adjoint) {
    const int rank = op.input(index).shape().rank();
    const Layout layout = adjoint ? swapping_last_two(rank) : Layout::identity(rank);
    return is_raw ? c.net.cast(c.stored(op.input(index), layout), DType::Int32) : c.real(op.input(index), layout);
  };
  const Wire rows = as_kernel_sees(c, op, operand(0, op.get(attr::adj_x)), {-1});
  const Wire product = c.net.add("MatMul", {rows, operand(1, op.get(attr::adj_y))});
  if (is_raw) c.define_stored(op.output(), product);
  else c.define(op.output(), product);
}

// ONNX divides alpha by the window's size.
void local_response_normalization(Converter& c, Op op) {
  const int size = (2 * op.get(attr::radius)) + 1;
  const Value::Map attributes{{"size", size},
                              {"alpha", op.get(attr::alpha) * size},
                              {"beta", op.get(attr::beta)},
                              {"bias", op.get(attr::bias)}};
  c.define(op.output(), c.net.add("LRN", {c.real(op.input(0), nchw())}, attributes), nchw());
}

}  // namespace

bool convert_layer(Converter& c, Op op) {
  switch (op.code()) {
    case OpCode::Conv2D:
    case OpCode::DepthwiseConv2D: convolution(c, op); break;
    case OpCode::Conv3D: volume_convolution(c, op); break;
    case OpCode::TransposeConv:
    case OpCode::Conv3DTranspose:
      transposed_convolution(c, op, network::spatial_windows(op), op.input(2), op.input(3), op.input(0));
      break;
    case OpCode::AveragePool2D: pool(c, op, "AveragePool"); break;
    case OpCode::MaxPool2D: pool(c, op, "MaxPool"); break;
    case OpCode::FullyConnected: dense(c, op); break;
    case OpCode::BatchMatMul: matrix_product(c, op); break;
    case OpCode::LocalResponseNormalization: local_response_normalization(c, op); break;
    default:
      if (op.custom_name() != custom_ops::TransposedConvolution::name) return false;
      mediapipe_transposed_convolution(c, op);
  }
  return true;
}

}  // namespace tflpipe::onnx
