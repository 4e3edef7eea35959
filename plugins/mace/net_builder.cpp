#include "net_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace tflpipe::mace {
namespace {

/// Room for the few copies of a shape that most kernels make.
std::int64_t shape_scratch(const Shape& shape) { return 12 * shape.rank(); }

// The faster kernels work on four pixels at once, and on up to four channels or depth multiples.
Kernel convolution_kernel(bool depthwise, std::int64_t pixels, std::int64_t filters) {
  static constexpr std::array<Kernel, 4> full{{
      {"Conv2D", "Conv2dRefOp", "nhwc/conv_2d_ref.h"},
      {"Conv2D", "Conv2dC2S4Op", "nhwc/conv_2d_c2_s4.h"},
      {"Conv2D", "Conv2dC3S4Op", "nhwc/conv_2d_c3_s4.h"},
      {"Conv2D", "Conv2dC4S4Op", "nhwc/conv_2d_c4_s4.h"},
  }};
  static constexpr std::array<Kernel, 5> by_channel{{
      {"DepthwiseConv2d", "DepthwiseConv2dRefOp", "nhwc/depthwise_conv_2d_ref.h"},
      {"DepthwiseConv2d", "DepthwiseConv2dKB1S4Op", "nhwc/depthwise_conv_2d_kb1_s4.h"},
      {"DepthwiseConv2d", "DepthwiseConv2dKB2S4Op", "nhwc/depthwise_conv_2d_kb2_s4.h"},
      {"DepthwiseConv2d", "DepthwiseConv2dKB3S4Op", "nhwc/depthwise_conv_2d_kb3_s4.h"},
      {"DepthwiseConv2d", "DepthwiseConv2dKB4S4Op", "nhwc/depthwise_conv_2d_kb4_s4.h"},
  }};
  if (pixels < 4) return depthwise ? by_channel[0] : full[0];
  const std::int64_t at_once = std::min<std::int64_t>(filters, 4);
  return depthwise ? by_channel.at(at_once) : full.at(at_once - 1);
}

// Explicit padding amounts are left alone: the runtime counts them twice in the output's size.
Value::Map window_arguments(const Window2D& window) {
  return {{"strides", std::vector{window.height.stride, window.width.stride}},
          {"dilations", std::vector{window.height.dilation, window.width.dilation}},
          {"padding", window.height.padding == Padding::Same ? 1 : 0}};
}

/// Empty unless one of the runtime's activations is this one.
Value::Map activation_arguments(Activation activation) {
  if (activation == Activation::Relu) return {{"activation", "RELU"}};
  if (activation == Activation::Relu6) return {{"activation", "RELUX"}, {"max_limit", 6.0}};
  return {};
}

}  // namespace

Reference NetBuilder::append(Operator op) {
  const int position = static_cast<int>(net_.operators.size());
  op.name = fmt::format("{}#{}", label_, position);
  op.scratch_bytes = std::max(op.scratch_bytes, shape_scratch(op.shape));
  net_.operators.push_back(std::move(op));
  return {Reference::Kind::Operator, position};
}

Reference NetBuilder::constant(const Array& value, std::string name) {
  const int index = static_cast<int>(net_.constants.size());
  net_.constants.push_back({fmt::format("{}#c{}", name.empty() ? label_ : std::move(name), index),
                            value.shape().rank() == 0 ? value.reshaped({1}) : value});
  return {Reference::Kind::Constant, index};
}

Reference NetBuilder::scalar(float value) { return constant(Array::from_floats(DType::Float32, {1}, {&value, 1})); }

Reference NetBuilder::ints(const std::vector<std::int64_t>& values) {
  return constant(Array::from_ints(DType::Int32, {std::ssize(values)}, values));
}

Reference NetBuilder::view(Reference x, const Shape& shape) { return net_.shape_of(x) == shape ? x : copy(x, shape); }

Reference NetBuilder::copy(Reference x, const Shape& shape) {
  // `shape` may lie in the list of constants, which `ints` makes longer.
  Operator op{.kernel = {"Reshape", "ReshapeOp<mifloat>", "reshape.h"}, .inputs = {x}, .shape = shape};
  op.inputs.push_back(ints(op.shape.sizes()));
  return append(std::move(op));
}

// The kernel takes four axes at most. With more, each is cut in turn, as the middle one of three.
Reference NetBuilder::slice(Reference x, const std::vector<SliceRange>& ranges) {
  Shape shape = net_.shape_of(x);
  if (shape.rank() <= 4) return ranges.empty() ? x : slice_at_once(x, ranges);
  std::int64_t before = 1;
  for (int axis = 0; axis < shape.rank(); before *= shape[axis++]) {
    if (ranges[axis] == SliceRange{0, shape[axis]}) continue;
    const std::int64_t after = shape.element_count() / before / shape[axis];
    x = slice_at_once(view(x, {before, shape[axis], after}), {{0, before}, ranges[axis], {0, after}});
    shape = shape.with(axis, ranges[axis].count);
  }
  return x;
}

// The kernel moves its output pointer, and would write out of bounds on its second call.
Reference NetBuilder::slice_at_once(Reference x, const std::vector<SliceRange>& ranges) {
  Shape shape = net_.shape_of(x);
  std::vector<std::int64_t> begins;
  std::vector<std::int64_t> ends;
  std::vector<std::int64_t> strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const SliceRange& range = ranges[axis];
    const std::int64_t end = range.begin + ((range.count - 1) * range.stride) + (range.stride > 0 ? 1 : -1);
    begins.push_back(range.begin);
    // A negative index counts from the end.
    ends.push_back(end < 0 ? end - shape[axis] : end);
    strides.push_back(range.stride);
    shape = shape.with(axis, range.count);
  }
  const Kernel kernel{"StridedSlice", "StridedSliceOp<mifloat>", "strided_slice.h", true};
  return append({kernel, {x, ints(begins), ints(ends), ints(strides)}, shape, {}, 20 * shape.rank()});
}

Reference NetBuilder::concatenate(const std::vector<Reference>& parts, int axis, const Shape& shape) {
  // The kernel puts a size for each part in the scratch buffer, and then a pointer.
  return append({{"Concat", "ConcatOp<mifloat>", "concat.h"}, parts, shape, {{"axis", axis}}, 12 * std::ssize(parts)});
}

Reference NetBuilder::convolution(const std::vector<Reference>& inputs, const Window2D& window, bool depthwise,
                                  Activation activation, const Shape& shape) {
  const Shape filter = net_.shape_of(inputs[1]);
  Operator op{convolution_kernel(depthwise, shape[1] * shape[2], filter[0]), inputs, shape, window_arguments(window)};
  if (depthwise) op.scratch_bytes = 16 * filter[3] * std::min<std::int64_t>(filter[0], 4);
  const Value::Map fused = activation_arguments(activation);
  op.arguments.insert(op.arguments.end(), fused.begin(), fused.end());
  const Reference result = append(std::move(op));
  return fused.empty() ? clamp(result, activation) : result;
}

Reference NetBuilder::pool(Reference image, Pooling pooling, const Window2D& window, const Shape& shape) {
  Operator op{
      {"Pooling", "PoolingRefOp", "nhwc/pooling_ref.h"}, {image}, shape, window_arguments(window), 8 * shape[3]};
  op.arguments.emplace_back("kernels", std::vector{window.height.size, window.width.size});
  op.arguments.emplace_back("pooling_type", static_cast<int>(pooling));
  return append(std::move(op));
}

// The kernel garbles the shape of a result with more than two axes.
Reference NetBuilder::dense(std::vector<Reference> inputs) {
  const std::int64_t units = net_.shape_of(inputs[1])[0];
  const std::int64_t depth = net_.shape_of(inputs[1])[1];
  inputs[0] = view(inputs[0], {1, depth});
  return append({{"MatMul", "MatMulOp", "matmul.h"}, std::move(inputs), {1, units}, {{"transpose_b", 1}}});
}

// The kernel swaps its operands for good if the second is the larger, and forgets that on the next call. So the larger
// goes first, and `scalar_input_index` says that they were swapped.
Reference NetBuilder::arithmetic(Arithmetic kind, Reference a, Reference b) {
  const Shape& first = net_.shape_of(a);
  const Shape& second = net_.shape_of(b);
  const bool swap = std::pair(first.rank(), first.element_count()) < std::pair(second.rank(), second.element_count());
  return append({{"Eltwise", "EltwiseOp<mifloat>", "eltwise.h"},
                 {swap ? b : a, swap ? a : b},
                 broadcast(first, second).value(),
                 {{"type", static_cast<int>(kind)}, {"scalar_input_index", swap ? 0 : 1}}});
}

Reference NetBuilder::activation(std::vector<Reference> inputs, Value::Map arguments) {
  const Shape shape = net_.shape_of(inputs[0]);
  return append({{"Activation", "ActivationOp", "activation.h"}, std::move(inputs), shape, std::move(arguments)});
}

Reference NetBuilder::clamp(Reference x, Activation activation) {
  if (activation == Activation::None) return x;
  if (activation != Activation::ReluN1To1) return this->activation({x}, activation_arguments(activation));
  const Reference raised = arithmetic(Arithmetic::Maximum, x, scalar(-1));
  return arithmetic(Arithmetic::Minimum, raised, scalar(1));
}

Reference NetBuilder::reduce(Reference x, Reduction reduction, int first, int end) {
  Shape shape = net_.shape_of(x);
  std::vector<int> axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  for (const int axis : axes) shape = shape.with(axis, 1);
  if (shape == net_.shape_of(x)) return x;
  return append({{"Reduce", "ReduceOp<mifloat>", "reduce.h"},
                 {x},
                 shape,
                 {{"axis", axes}, {"keepdims", 1}, {"reduce_type", static_cast<int>(reduction)}}});
}

Reference NetBuilder::softmax(Reference x) {
  const Shape shape = net_.shape_of(x).padded_to(std::max(net_.shape_of(x).rank(), 2));
  return append({{"Softmax", "SoftmaxOp", "softmax.h"}, {view(x, shape)}, shape});
}

}  // namespace tflpipe::mace
