#include "match/weighted_op.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "match/selection.h"
#include "targets/features.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::optimize {
namespace {

/// Shared weights this small are copied for an edit whatever the allowance, since an operator goes in return.
constexpr std::int64_t always_copied_bytes = 4096;
constexpr std::size_t longest_way = 8;
constexpr std::size_t most_downstream = 16;

Tensor pick(const Builder& builder, Tensor tensor, int axis, const Ints& order) {
  return move_constant(builder, tensor,
                       [&](Tensor stored) { return targets::picked_channels(builder, stored, axis, order); });
}

bool has_constant_parameters(Op op) {
  for (int i = 0; i < op.input_count(); ++i) {
    if (i != data_index(op) && !op.input(i).is_constant()) return false;
  }
  return true;
}

bool only_moves_data(Op op) {
  return has_trait(op, Trait::MovesData) && data_inputs(op) == std::vector{data_index(op)} &&
         keeps_encoding(op, data_index(op)) && has_constant_parameters(op);
}

}  // namespace

std::optional<WeightedOp> WeightedOp::of(Op op) {
  const auto layout = op ? weight_layout(op.code()) : std::nullopt;
  if (!layout || !is_pure(op) || !is_ranked(op)) return std::nullopt;
  const WeightedOp layer(op, *layout);
  if (!stored_constant(layer.weights()) || layer.data().shape().rank() == 0) return std::nullopt;
  if (layer.bias() && (!stored_constant(layer.bias()) || layer.bias().shape() != Shape{layer.output_channels()})) {
    return std::nullopt;
  }
  if (op.is(OpCode::FullyConnected) && !op.get(attr::weights_format).empty()) return std::nullopt;
  return layer;
}

bool WeightedOp::is_dense() const {
  return !is_depthwise() && data().shape().dim(-1) == weights().shape().dim(layout_.input_channel_axis);
}

bool WeightedOp::reads_padding() const {
  if (op_.is(OpCode::FullyConnected)) return false;
  if (!targets::is_convolution(op_)) return true;
  const Window2D window = window_of(op_).value();
  const auto pads = [](const Window& along, Dim size) {
    return along.padding == Padding::Same && along.size > 1 && (size.dynamic || along.pad_after(size.size) > 0);
  };
  return pads(window.height, data().shape().dim(1)) || pads(window.width, data().shape().dim(2));
}

std::optional<std::string> WeightedOp::obstacle_to_copying(const Allowance& allowance) const {
  if (bit_width(stored_constant(weights()).dtype()) < 8) return "the weights are packed";
  if (allowance.bytes_to_copy(weights()) > std::max(allowance.max_growth(), always_copied_bytes)) {
    return "the weights are shared, and a copy would grow the file";
  }
  return std::nullopt;
}

std::optional<std::string> WeightedOp::obstacle_to_scaling(const Allowance& allowance) const {
  if (!is_float32(weights()) || !weights().is_constant()) return "the weights would have to be rounded again";
  return obstacle_to_copying(allowance);
}

std::vector<float> WeightedOp::bias_values() const {
  return bias() ? stored_constant(bias()).real_value().to_floats() : std::vector<float>(output_channels());
}

std::vector<float> WeightedOp::shifted_bias(std::span<const float> offsets) const {
  std::vector<float> values = bias_values();
  std::ranges::transform(values, offsets, values.begin(), std::plus());
  return values;
}

bool WeightedOp::needs_half_bias() const { return targets::is_convolution(op_) && targets::stays_half(weights()); }

bool WeightedOp::can_shift_outputs(std::span<const float> offsets) const {
  if (!needs_half_bias()) return true;
  const std::vector<float> values = shifted_bias(offsets);
  return Array::from_floats(DType::Float16, {output_channels()}, values).to_floats() == values;
}

void WeightedOp::set_bias(const Builder& builder, std::span<const float> values) const {
  const Shape shape{output_channels()};
  if (!needs_half_bias()) return op_.set_input(layout_.bias, builder.floats(shape, values));
  const Tensor halves = builder.constant(Array::from_floats(DType::Float16, shape, values));
  op_.set_input(layout_.bias, builder.op(OpCode::Dequantize, {halves}, {}, {DType::Float32, shape}));
}

void WeightedOp::scale_outputs(const Builder& builder, std::span<const float> factors) const {
  const Array old_weights = weights().value();
  const Shape& shape = old_weights.shape();
  const std::int64_t run = volume(shape, layout_.output_channel_axis + 1, shape.rank());

  Array scaled = Array::uninitialized(DType::Float32, shape);
  const float* from = old_weights.view<float>().data();
  for (float *to = scaled.mutable_view<float>().data(), *const end = to + scaled.size(); to != end;) {
    for (const float factor : factors) {
      to = std::transform(from, from + run, to, [factor](float weight) { return weight * factor; });
      from += run;
    }
  }
  op_.set_input(layout_.weights, builder.constant(scaled));

  if (!bias()) return;
  std::vector<float> values = bias_values();
  std::ranges::transform(values, factors, values.begin(), std::multiplies());
  set_bias(builder, values);
}

void WeightedOp::shift_outputs(const Builder& builder, std::span<const float> offsets) const {
  set_bias(builder, shifted_bias(offsets));
}

// Calls `visit(offset, output channel, first input channel)` for each run of weights over neighbouring input channels.
// A run is one weight long in a depthwise layer. A fully connected one that flattens its input has several a row.
void WeightedOp::for_each_run(const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& visit) const {
  const Shape& shape = weights().shape();
  const std::int64_t count = shape.element_count();
  const std::int64_t inputs = data().shape()[-1];
  const std::int64_t outputs = output_channels();
  if (is_depthwise()) {
    for (std::int64_t i = 0; i < count; ++i) visit(i, i % outputs, i % outputs / (outputs / inputs));
    return;
  }
  const std::int64_t run = std::min(inputs, shape[-1]);
  const std::int64_t outputs_a_group = outputs / (inputs / run);
  for (std::int64_t i = 0; i < count; i += run) {
    const std::int64_t output = i / (count / outputs);
    visit(i, output, output / outputs_a_group * run);
  }
}

void WeightedOp::scale_inputs(const Builder& builder, std::span<const float> factors) const {
  Array scaled = weights().value();
  const auto values = scaled.mutable_view<float>();
  const std::int64_t run = is_depthwise() ? 1 : std::min(data().shape()[-1], scaled.shape()[-1]);
  for_each_run([&](std::int64_t offset, std::int64_t, std::int64_t input) {
    std::ranges::transform(values.subspan(offset, run), factors.subspan(input, run), &values[offset],
                           std::multiplies());
  });
  op_.set_input(layout_.weights, builder.constant(scaled));
}

// For each output channel, the sum of `term(weight, offset of the weight's input channel)`.
template <class Term>
std::vector<float> WeightedOp::sums_over_inputs(std::span<const float> offsets, Term term) const {
  const Array real = stored_constant(weights()).real_value();
  const auto values = real.view<float>();
  const std::int64_t run = is_depthwise() ? 1 : std::min(data().shape()[-1], real.shape()[-1]);
  std::vector<double> sums(output_channels());
  for_each_run([&](std::int64_t offset, std::int64_t output, std::int64_t input) {
    sums[output] +=
        std::transform_reduce(&values[offset], &values[offset] + run, &offsets[input], 0.0, std::plus(), term);
  });
  return {sums.begin(), sums.end()};
}

std::vector<float> WeightedOp::weighted_magnitudes(std::span<const float> offsets) const {
  return sums_over_inputs(offsets, [](double weight, double offset) { return std::abs(weight * offset); });
}

void WeightedOp::shift_inputs(const Builder& builder, std::span<const float> offsets) const {
  shift_outputs(builder, sums_over_inputs(offsets, std::multiplies<double>()));
}

void WeightedOp::pick_outputs(const Builder& builder, const Ints& order) const {
  op_.set_input(layout_.weights, pick(builder, weights(), layout_.output_channel_axis, order));
  if (bias()) op_.set_input(layout_.bias, pick(builder, bias(), 0, order));
}

void WeightedOp::pick_inputs(const Builder& builder, const Ints& order) const {
  op_.set_input(layout_.weights, pick(builder, weights(), layout_.input_channel_axis, order));
}

bool Upstream::passes_a_split() const {
  return std::ranges::any_of(movers, [](Op mover) { return mover.output_count() > 1; });
}

Tensor Upstream::renew_tensors() const {
  Tensor last;
  for (const Tensor tensor : tensors) last = renew(tensor);
  return last;
}

Upstream trace_upstream(Tensor tensor) {
  Upstream way;
  while (tensor.use_count() == 1 && way.movers.size() <= longest_way) {
    way.tensors.insert(way.tensors.begin(), tensor);
    const Op op = tensor.producer();
    if (!is_pure(op)) break;
    if (!only_moves_data(op) || !is_ranked(op)) {
      way.producer = op;
      break;
    }
    way.movers.insert(way.movers.begin(), op);
    tensor = op.input(data_index(op));
  }
  return way;
}

std::optional<Downstream> trace_downstream(Tensor tensor, const std::function<bool(Op)>& passes) {
  Downstream found;
  for (std::size_t next = 0;; tensor = found.passed[next++].output()) {
    const int use_count = tensor.use_count();
    if (use_count == 0 || use_count + found.passed.size() + found.layers.size() > most_downstream) return std::nullopt;
    const std::vector<Use> uses = tensor.uses();
    if (std::ssize(uses) != use_count) return std::nullopt;
    for (const auto& [op, index] : uses) {
      if (index == 0 && op.output_count() == 1 && is_pure(op) && is_ranked(op) && passes(op)) {
        found.passed.push_back(op);
        continue;
      }
      const auto layer = WeightedOp::of(op);
      if (!layer || index != layer->layout().data) return std::nullopt;
      // Edits of input channels need the weights of each output channel in one run.
      if (layer->layout().output_channel_axis != 0 && !layer->is_depthwise()) return std::nullopt;
      found.layers.push_back(*layer);
    }
    if (next == found.passed.size()) return found;
  }
}

bool keeps_channels(Op op) {
  const bool copies_or_averages = has_trait(op.code(), Trait::MovesData) || has_property(op, Property::Averages);
  if (!copies_or_averages || data_inputs(op) != std::vector{data_index(op)} || !is_plain(op, op.code())) return false;
  const Shape& from = op.input(data_index(op)).shape();
  const Shape& to = op.output().shape();
  if (from.rank() == 0 || to.rank() == 0 || from.dim(-1).dynamic || from.dim(-1) != to.dim(-1)) return false;

  const int last = from.rank() - 1;
  if (has_trait(op, Trait::Reshapes) || has_property(op, Property::TakesPictures)) return true;
  if (const auto permutation = constant_permutation(op)) return (*permutation)[last] == last;
  if (const auto axes = named_axes(op)) return std::ranges::count(*axes, last) == 0;
  if (const auto selection = Selection::of(op)) return selection->takes_whole(last);
  const Axes::Form form = definition_of(op.code()).axes.form;
  return (form == Axes::Margins || form == Axes::Repeats) && op.input(1).is_constant();
}

}  // namespace tflpipe::optimize
