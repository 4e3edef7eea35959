// Convolutions, pools and composites in terms of one another.

#include <algorithm>

#include <numeric>
#include "format/custom_options.h"
#include "ops/axis_map.h"
#include "targets/operands.h"
#include "tflpipe/facts.h"
#include "transform/lowerings/lowering.h"
#include "transform/transplant.h"

namespace tflpipe::targets {
namespace {

/// In taps along one axis. It only keeps a malformed dilation or stride from taking all memory.
constexpr std::int64_t widest_spread_filter = 1024;

Array zero_taps(Tensor weights, const Shape& shape) {
  const std::vector<std::int64_t> zeros(shape.element_count(), weights.quantization().zero_point());
  return Array::from_ints(weights.dtype(), shape, zeros);
}

Values inline_composite(Op op, const Builder& builder, const Limits&) {
  const Graph body = op.subgraph(attr::decomposition_subgraph);
  if (!body || body == op.graph() || std::ssize(body.inputs()) != op.input_count() ||
      std::ssize(body.outputs()) != op.output_count() || std::ranges::any_of(body.tensors(), &Tensor::is_variable)) {
    return {};
  }
  return Transplant(builder.graph(), op).inline_call(body, op.inputs());
}

Values split_groups(Op op, const Builder& builder, const Limits&) {
  const std::int64_t groups = group_count(op);
  const Tensor bias = op.input(2);
  if (groups < 2 || !has_plain_weights(op) || (bias && !bias.is_constant())) return {};
  const std::int64_t inputs = op.input(1).shape()[3];
  std::vector<std::int64_t> channels(op.input(1).shape()[0] / groups);
  std::vector<Tensor> parts;
  for (std::int64_t group = 0; group < groups; ++group) {
    const Tensor part = builder.slice(op.input(0), 3, group * inputs, inputs);
    std::iota(channels.begin(), channels.end(), group * std::ssize(channels));
    const Tensor weights = picked_channels(builder, op.input(1), 0, channels);
    const Tensor offsets = bias ? picked_channels(builder, bias, 0, channels) : Tensor();
    parts.push_back(builder.copy(op, {part, weights, offsets}).output());
  }
  return {builder.concatenate(parts, 3)};
}

// With one input channel a group, a grouped convolution is a depthwise one.
Values groups_as_depthwise(Op op, const Builder& builder, const Limits&) {
  const std::int64_t groups = group_count(op);
  if (groups < 2 || !has_plain_weights(op) || op.input(1).shape()[3] != 1) return {};
  Attributes attributes = op.attributes();
  attributes.set(attr::depth_multiplier, static_cast<int>(op.input(1).shape()[0] / groups));
  attributes.set(attr::quantized_bias_type, DType::Float32);
  const Tensor weights = builder.transpose(op.input(1), {3, 1, 2, 0});
  return {builder.op(OpCode::DepthwiseConv2D, {op.input(0), weights, op.input(2)}, attributes, op.output().type())};
}

Values state_depth_multiplier(Op op, const Builder& builder, const Limits&) {
  const std::optional<int> multiplier = depth_multiplier(op);
  if (!multiplier || multiplier == op.get(attr::depth_multiplier)) return {};
  return builder.copy(op, op.inputs(), Attributes(op.attributes()).set(attr::depth_multiplier, *multiplier)).outputs();
}

// A dilated window is a larger one with zeros between its taps.
Values expand_dilation(Op op, const Builder& builder, const Limits&) {
  const auto window = window_of(op);
  if (!window || !has_plain_weights(op) || (window->height.dilation == 1 && window->width.dilation == 1)) return {};
  if (std::max(window->height.extent(), window->width.extent()) > widest_spread_filter) return {};
  const Tensor weights = op.input(1);
  Array spread = weights.value();
  for (const auto& [axis, along] : {std::pair{1, window->height}, {2, window->width}}) {
    std::vector<std::int64_t> taps(along.extent(), along.size);
    for (std::int64_t tap = 0; tap < along.size; ++tap) taps[tap * along.dilation] = tap;
    const std::vector<Array> parts{spread, zero_taps(weights, spread.shape().with(axis, 1))};
    spread = Array::concatenated(parts, axis).gathered(axis, taps);
  }
  const Attributes attributes = Attributes(op.attributes()).set(attr::dilation_h, 1).set(attr::dilation_w, 1);
  return builder.copy(op, {op.input(0), builder.constant(spread, weights.quantization()), op.input(2)}, attributes)
      .outputs();
}

Values row_as_column(Op op, const Builder& builder, const Limits&) {
  const auto window = window_of(op);
  if (!window || op.input(0).shape()[1] != 1 || window->height.size != 1) return {};
  std::vector<Tensor> inputs = op.inputs();
  for (Tensor& input : std::span(inputs).first(2)) {
    input = builder.reshape(input, input.shape().with(1, input.shape()[2]).with(2, 1));
  }
  Attributes attributes = op.attributes();
  attributes.set(attr::stride_h, op.get(attr::stride_w)).set(attr::stride_w, 1);
  attributes.set(attr::dilation_h, op.get(attr::dilation_w)).set(attr::dilation_w, 1);
  return {builder.reshape(builder.copy(op, inputs, attributes).output(), op.output().shape())};
}

Values unfuse_activation(Op op, const Builder& builder, const Limits&) {
  if (!has_trait(op, Trait::FusesActivation)) return {};
  const std::optional<OpCode> activation = as_operator(op.get(attr::activation));
  if (!activation) return {};
  const Op plain = builder.copy(op, op.inputs(), Attributes(op.attributes()).set(attr::activation, Activation::None));
  return {builder.op(*activation, {plain.output()})};
}

// Padding only crops what VALID gives. Taps of zero fill the filter up to the stride, and to the end of the result.
Values crop_after_scattering(Op op, const Builder& builder, const Limits&) {
  const auto window = window_of(op);
  if (!window || is_hybrid(op) || op.input(1).block_quantization()) return {};
  const Shape& result = op.output().shape();
  Tensor weights = op.input(1);
  Shape whole = result;
  std::vector<std::int64_t> begins(4);
  for (const auto& [axis, along] : {std::pair{1, window->height}, {2, window->width}}) {
    const std::int64_t last_start = (op.input(2).shape()[axis] - 1) * along.stride;
    begins[axis] = along.pad_before(result[axis]);
    const std::int64_t taps = std::max({along.size, along.stride, begins[axis] + result[axis] - last_start});
    whole = whole.with(axis, last_start + taps);
    if (taps == along.size) continue;
    if (!weights.is_constant() || taps > widest_spread_filter) return {};
    const std::vector<Array> parts{weights.value(), zero_taps(weights, weights.shape().with(axis, taps - along.size))};
    weights = builder.constant(Array::concatenated(parts, axis), weights.quantization());
  }
  if (whole == result && weights == op.input(1) && op.get(attr::padding) == Padding::Valid) return {};
  std::vector<Tensor> inputs = op.inputs();
  inputs[0] = builder.ints(whole.sizes());
  inputs[1] = weights;
  const Tensor scattered =
      builder.copy(op, inputs, Attributes(op.attributes()).set(attr::padding, Padding::Valid)).output();
  if (whole == result) return {scattered};
  return {builder.op(OpCode::Slice, {scattered, builder.ints(begins), builder.ints(result.sizes())})};
}

Values builtin_transposed_convolution(Op op, const Builder& builder, const Limits&) {
  if (op.custom_name() != custom_ops::TransposedConvolution::name) return {};
  const auto [padding, stride_h, stride_w] = custom_ops::TransposedConvolution::of(op);
  const Attributes attributes =
      Attributes().set(attr::padding, padding).set(attr::stride_h, stride_h).set(attr::stride_w, stride_w);
  const Tensor size = builder.ints(op.output().shape().sizes());
  return {
      builder.op(OpCode::TransposeConv, {size, op.input(1), op.input(0), op.input(2)}, attributes, op.output().type())};
}

Values mean_as_pool(Op op, const Builder& builder, const Limits&) {
  const Shape& shape = op.input(0).shape();
  const auto axes = named_axes(op);
  if (!axes || shape.rank() != 4 || !op.input(0).type().same_encoding(op.output().type())) return {};
  if (std::ranges::any_of(*axes, [](std::int64_t axis) { return axis != 1 && axis != 2; })) return {};
  const auto extent = [&](int axis) { return std::ranges::count(*axes, axis) > 0 ? static_cast<int>(shape[axis]) : 1; };
  Attributes attributes;
  attributes.set(attr::padding, Padding::Valid).set(attr::filter_height, extent(1)).set(attr::filter_width, extent(2));
  return {builder.reshape(builder.op(OpCode::AveragePool2D, {op.input(0)}, attributes), op.output().shape())};
}

Values pool_as_mean(Op op, const Builder& builder, const Limits&) {
  const Shape& shape = op.input(0).shape();
  if (op.get(attr::filter_height) != shape[1] || op.get(attr::filter_width) != shape[2] ||
      op.output().shape() != shape.with(1, 1).with(2, 1) || op.get(attr::activation) != Activation::None ||
      !op.input(0).type().same_encoding(op.output().type())) {
    return {};
  }
  return {builder.op(OpCode::Mean, {op.input(0), builder.ints({1, 2})}, Attributes().set(attr::keep_dims, true))};
}

}  // namespace

std::vector<Lowering> layer_lowerings() {
  using enum OpCode;
  constexpr auto fixed = Lowering::Needs::StaticShapes;
  return {
      {"inline-composite", "Put a composite's decomposition in its place", {StablehloComposite}, inline_composite},
      {"groups-as-depthwise",
       "Spell a convolution with one channel a group as a depthwise one",
       {Conv2D},
       groups_as_depthwise},
      {"split-groups", "Run each group of a convolution apart", {Conv2D}, split_groups},
      {"state-depth-multiplier",
       "Set depth_multiplier to what the weights have",
       {DepthwiseConv2D},
       state_depth_multiplier},
      {"expand-dilation", "Spread a dilated filter out with zeros", {Conv2D, DepthwiseConv2D}, expand_dilation},
      {"row-as-column",
       "Run a convolution along a single row down a column instead",
       {Conv2D, DepthwiseConv2D},
       row_as_column,
       fixed},
      {"unfuse-activation", "Make a fused activation an operator of its own", {}, unfuse_activation},
      {"crop-after-scattering",
       "Spell TRANSPOSE_CONV with no padding, and a SLICE",
       {TransposeConv},
       crop_after_scattering,
       fixed},
      {"builtin-transposed-convolution",
       "Spell MediaPipe's Convolution2DTransposeBias as TRANSPOSE_CONV",
       {Custom},
       builtin_transposed_convolution,
       fixed},
      {"mean-as-pool", "Spell a mean over height and width as an average pool", {Mean}, mean_as_pool, fixed},
      {"pool-as-mean", "Spell an average pool over the whole picture as MEAN", {AveragePool2D}, pool_as_mean, fixed},
  };
}

}  // namespace tflpipe::targets
