// Constant scales and shifts, such as a batch norm or the tail of a layer norm, folded into weights and biases.

#include <algorithm>
#include <cmath>
#include <limits>

#include "match/affine.h"
#include "match/weighted_op.h"
#include "ops/tensor/view.h"
#include "rule.h"
#include "tflpipe/eval.h"

namespace tflpipe::optimize {
namespace {

constexpr std::int64_t most_traced_elements = std::int64_t{1} << 22;

/// The one value of a constant that each of a layer's channels meets, as far as is known.
class ChannelValues {
 public:
  explicit ChannelValues(std::int64_t channels) : values_(channels, std::numeric_limits<float>::quiet_NaN()) {}

  /// `labels` holds channel numbers, and `values` what they meet: one for each, or one for all.
  bool meet(const Array& labels, std::span<const float> values) {
    const std::size_t step = values.size() > 1 ? 1 : 0;
    const float* value = values.data();
    for (const float label : labels.view<float>()) {
      float& known = values_[static_cast<std::int32_t>(label)];
      if (known != *value) {
        if (!std::isnan(known) || std::isnan(*value)) return false;
        known = *value;
      }
      value += step;
    }
    return true;
  }

  std::vector<float> take(float where_unmet) && {
    std::ranges::replace_if(values_, [](float value) { return std::isnan(value); }, where_unmet);
    return std::move(values_);
  }

 private:
  std::vector<float> values_;
};

// Sends the channel numbers themselves down the way, to see which value of the constant each arrives at. Channels that
// leave through another result of a split must stay as they are. So a scale of the queries finds the query rows.
std::optional<std::vector<float>> trace_values(const Upstream& way, const Affine& affine, std::int64_t channels) {
  const Shape& shape = way.tensors.front().shape();
  const auto neutral = affine.neutral();
  const auto is_traceable = [](Tensor t) {
    return t.shape().is_static() && t.shape().element_count() <= most_traced_elements;
  };
  if (!neutral || !std::ranges::all_of(way.tensors, is_traceable)) return std::nullopt;

  std::vector<float> numbers(channels);
  std::ranges::generate(numbers, [next = 0.0F]() mutable { return next++; });
  Array labels = tensor_ops::broadcast_to(Array::from_floats(DType::Float32, {channels}, numbers), shape);
  ChannelValues found(channels);
  for (std::size_t step = 0; step < way.movers.size(); ++step) {
    const Op mover = way.movers[step];
    std::vector<Array> inputs(mover.input_count());
    inputs[data_index(mover)] = labels;
    const std::vector<Array> results = evaluate(mover, inputs);
    for (int i = 0; i < mover.output_count(); ++i) {
      if (mover.output(i) == way.tensors[step + 1]) labels = results[i];
      else if (!found.meet(results[i], {&*neutral, 1})) return std::nullopt;
    }
  }
  Array values = affine.constant().real_value();
  if (values.size() > 1) values = tensor_ops::broadcast_to(values, labels.shape());
  if (!found.meet(labels, values.view<float>())) return std::nullopt;
  std::vector<float> result = std::move(found).take(*neutral);
  return affine.is_modest(result) ? std::optional(std::move(result)) : std::nullopt;
}

// Where the layer's channels are at the end of the way, if they still make up one axis.
std::optional<int> channel_axis_after(const Upstream& way) {
  std::optional<int> axis = way.tensors.front().shape().rank() - 1;
  for (const Op mover : way.movers) {
    const Shape& from = mover.input(data_index(mover)).shape();
    const Shape& to = mover.output().shape();
    if (const auto permutation = constant_permutation(mover)) axis = permutation->inverse()[*axis];
    else if (*axis == from.rank() - 1 && keeps_channels(mover)) axis = to.rank() - 1;
    else if (has_trait(mover, Trait::Reshapes) && from.is_static() && to.is_static())
      axis = axis_after_reshape(from, *axis, to);
    else return std::nullopt;
    if (!axis || to[*axis] != way.tensors.front().shape()[-1]) return std::nullopt;
  }
  return axis;
}

std::optional<std::vector<float>> values_by_channel(const Upstream& way, const Affine& affine, std::int64_t channels) {
  if (way.passes_a_split()) return trace_values(way, affine, channels);
  if (uniform_value(affine.constant())) return affine.per_channel(channels);
  const auto axis = channel_axis_after(way);
  return axis ? affine.per_channel(channels, *axis - affine.x().shape().rank()) : trace_values(way, affine, channels);
}

// (W x + b) * s + t -> (s W) x + (s b + t)
Outcome fold_into_layer_before(Op op, Editor& editor) {
  const auto affine = Affine::of(op);
  if (!affine) return no_match();
  const Upstream way = trace_upstream(affine->x());
  const auto layer = WeightedOp::of(way.producer);
  if (!layer || (layer->bias() && !is_float32(layer->bias()))) return no_match();
  if (const auto obstacle = affine->scales() ? layer->obstacle_to_scaling(editor.allowance()) : std::nullopt)
    return decline(*obstacle);

  const Activation inner = layer->op().get(attr::activation);
  const Activation outer = op.get(attr::activation);
  const bool could_cross =
      inner == Activation::Relu && !affine->shifts() && (outer == Activation::None || outer == inner);
  if (inner != Activation::None && !could_cross) return decline("the layer's activation lies between them");
  if (outer != Activation::None && way.passes_a_split())
    return decline("the other parts of a split have no activation");
  const auto values = values_by_channel(way, *affine, layer->output_channels());
  if (!values) return decline("the constant is not one number for each of the layer's channels");
  if (inner != Activation::None && std::ranges::min(*values) < 0)
    return decline("a negative factor cannot cross a RELU");
  if (affine->shifts() && !layer->can_shift_outputs(affine->shifts_of(*values)))
    return decline("the bias of float16 weights would have to be rounded again");

  if (affine->scales()) layer->scale_outputs(editor, affine->scales_of(*values));
  if (affine->shifts()) layer->shift_outputs(editor, affine->shifts_of(*values));
  if (outer != Activation::None) layer->op().set(attr::activation, outer);
  return absorb(op, way.renew_tensors());
}

// The layer takes whole rows of `channels` values, as a fully connected one does even if it flattens them.
bool takes_channels(const WeightedOp& layer, std::int64_t channels) {
  return !layer.op().is(OpCode::FullyConnected) || layer.weights().shape()[1] % channels == 0;
}

Outcome bypass_into(const Downstream& readers, Op op, Tensor x) {
  op.output().replace_reads_with(x);
  for (const Op passed : readers.passed) renew(passed.output());
  return changed();
}

// W (x * s + t) + b -> (W s) x + (b + W t)
Outcome fold_into_layers_after(Op op, Editor& editor) {
  const auto affine = is_plain(op, op.code()) ? Affine::of(op) : std::nullopt;
  const Shape& shape = op.output().shape();
  if (!affine || shape.rank() == 0 || shape.dim(-1).dynamic) return no_match();
  const auto readers = trace_downstream(op.output(), [&](Op next) {
    return keeps_channels(next) ||
           (next.is(OpCode::Pad) && !affine->shifts() && next.output().shape().dim(-1) == shape.dim(-1));
  });
  if (!readers) return no_match();
  const auto values = affine->per_channel(shape[-1]);
  if (!values) return decline("the constant is not one number a channel");

  for (const WeightedOp& layer : readers->layers) {
    if (!is_float32(layer.weights()) || !takes_channels(layer, shape[-1])) return decline("a layer cannot absorb it");
    if (affine->shifts() && layer.reads_padding()) return decline("a shift cannot cross the layer's padding");
    if (layer.needs_half_bias()) return decline("its float16 weights or bias would have to be rounded again");
    if (const auto obstacle = affine->scales() ? layer.obstacle_to_scaling(editor.allowance()) : std::nullopt)
      return decline(*obstacle);
    if (affine->shifts() && !are_foldable_shifts(layer.weighted_magnitudes(*values)))
      return decline("the layer would have to cancel so large a shift, and lose the data's digits");
  }
  for (const WeightedOp& layer : readers->layers) {
    if (affine->shifts()) layer.shift_inputs(editor, affine->shifts_of(*values));
    if (affine->scales()) layer.scale_inputs(editor, affine->scales_of(*values));
  }
  return bypass_into(*readers, op, affine->x());
}

// (a @ b) * s -> (a * s) @ b, where `a` comes from a layer that will then absorb the scale
Outcome scale_before_product(Op op, Editor& editor) {
  const auto scaling = is_plain(op, op.code()) ? scalar_operation(op) : std::nullopt;
  if (!scaling) return no_match();
  const Op product = private_source_of(scaling->x);
  if (!product.is(OpCode::BatchMatMul) || (op.is(OpCode::Div) && scaling->scalar_first)) return no_match();
  // Infinite terms of either sign would add up to NaN.
  const double size = std::abs(scaling->scalar);
  if (!(size > 1e-18 && size < 1e18)) return decline("the scale is extreme");
  for (const int side : {0, 1}) {
    const auto layer = WeightedOp::of(trace_upstream(product.input(side)).producer);
    if (!layer || !is_plain(layer->op(), layer->op().code()) || layer->obstacle_to_scaling(editor.allowance()))
      continue;
    std::vector<Tensor> operands = product.inputs();
    operands[side] = editor.copy(op, {operands[side], editor.scalar(scaling->scalar)}).output();
    return editor.replace(op, editor.copy(product, operands).output());
  }
  return decline("neither operand comes from a layer that could absorb the scale");
}

// A batch norm with nowhere to fold takes one pass over the image as a depthwise layer, rather than two.
Outcome scale_and_shift_as_depthwise(Op sum, Editor& editor) {
  // The floats of a 256-bit register.
  constexpr std::int64_t fewest_channels = 8;
  const auto shift = Affine::of(sum);
  const Op product = shift ? private_source_of(shift->x()) : Op();
  const auto scale = is_plain(product, OpCode::Mul) ? Affine::of(product) : std::nullopt;
  const Shape& shape = sum.output().shape();
  if (!scale || shape.rank() != 4 || shape.dim(3).dynamic) return no_match();
  const auto scales = scale->per_channel(shape[3]);
  const auto shifts = shift->per_channel(shape[3]);
  if (!scales || !shifts || scale->constant().shape().element_count() == 1) return no_match();
  if (shape[3] < fewest_channels) return decline("so few channels would not fill a vector register");
  if (!are_foldable_shifts(*shifts)) return decline("so large a shift would show how the product is rounded");

  Attributes attributes;
  attributes.set(attr::padding, Padding::Valid)
      .set(attr::depth_multiplier, 1)
      .set(attr::activation, sum.get(attr::activation));
  return editor.replace(
      sum, editor.op(OpCode::DepthwiseConv2D,
                     {scale->x(), editor.floats({1, 1, 1, shape[3]}, *scales), editor.floats({shape[3]}, *shifts)},
                     attributes));
}

}  // namespace

Rules scaling_rules() {
  const std::vector<OpCode> basic{OpCode::Add, OpCode::Sub, OpCode::Mul, OpCode::Div};
  const std::vector<OpCode> products{OpCode::Mul, OpCode::Div};
  return {
      {"fold-into-layer-before", "Folds a constant scale or shift into the weights and bias of the layer before it",
       basic, fold_into_layer_before, Rounds},
      {"fold-into-layers-after", "Folds a constant scale or shift into the layers that read it", basic,
       fold_into_layers_after, Rounds | Late},
      {"scale-before-product", "Moves an attention scale towards the layer that makes the queries", products,
       scale_before_product, Rounds},
      {"scale-and-shift-as-depthwise",
       "Turns a per-channel MUL and ADD into one depthwise convolution",
       {OpCode::Add},
       scale_and_shift_as_depthwise,
       Rounds | Late},
  };
}

}  // namespace tflpipe::optimize
