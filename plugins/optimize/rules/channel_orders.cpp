// Picking or reordering channels is free if a layer's weights are picked or reordered instead.

#include <algorithm>

#include "layout/rearrangement.h"
#include "match/selection.h"
#include "match/weighted_op.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

/// `result[..., i] = x[..., order[i]]`
struct ChannelPick {
  Tensor x;
  Ints order;
};

std::optional<Ints> picked_by_slice(Op slice, int last) {
  const auto selection = Selection::of(slice);
  if (!selection || !selection->takes_whole_except({last})) return std::nullopt;
  const SliceRange range = (*selection)[last];
  Ints order;
  for (std::int64_t i = 0; i < range.count; ++i) order.push_back(range.begin + (i * range.stride));
  return order;
}

// A GATHER, a slice, or the RESHAPE, TRANSPOSE, RESHAPE of a channel shuffle.
std::optional<ChannelPick> channel_pick_at(Op op) {
  if (op.is(OpCode::Reshape)) {
    const std::vector<Op> views = views_above(op.output());
    auto order = views.size() > 2 ? Rearrangement(views).channel_order() : std::nullopt;
    return order ? std::optional(ChannelPick{views.front().input(0), std::move(*order)}) : std::nullopt;
  }
  const Tensor x = op.input(0);
  const int last = x.shape().rank() - 1;
  if (last < 0 || x.shape().dim(last).dynamic || !keeps_encoding(op)) return std::nullopt;
  auto order = op.is(OpCode::Gather) && axis_of(op) == last ? gathered_indices(op) : picked_by_slice(op, last);
  return order ? std::optional(ChannelPick{x, std::move(*order)}) : std::nullopt;
}

// Runtimes have other kernels for weights with one scale. A dynamic-range convolution takes equal scales for one.
bool changes_kernel(const WeightedOp& layer, const Ints& order) {
  const Quantization& quantization = layer.weights().quantization();
  if (!quantization.is_per_axis()) return false;
  if (layer.op().is(OpCode::FullyConnected)) return !targets::is_hybrid(layer.op()) && order.size() == 1;
  const float first = quantization.scale(order.front());
  return targets::is_hybrid(layer.op()) &&
         std::ranges::count(quantization.scales, first) < std::ssize(quantization.scales) &&
         std::ranges::all_of(order, [&](std::int64_t channel) { return quantization.scale(channel) == first; });
}

Outcome pick_channels_in_layer_before(Op op, Editor& editor) {
  const auto pick = channel_pick_at(op);
  const auto layer = pick ? WeightedOp::of(private_source_of(pick->x)) : std::nullopt;
  if (!layer || targets::is_transposed(layer->op())) return no_match();
  if (!layer->is_dense()) return decline("each output channel is tied to its own input channels");
  if (std::ssize(pick->order) > layer->output_channels()) return decline("the layer would compute channels twice");
  if (changes_kernel(*layer, pick->order)) return decline("the kernel for weights with one scale rounds differently");
  if (const auto obstacle = layer->obstacle_to_copying(editor.allowance())) return decline(*obstacle);

  const WeightedOp picking = WeightedOp::of(Builder(layer->op()).copy(layer->op(), layer->op().inputs())).value();
  picking.pick_outputs(editor, pick->order);
  picking.op().output().set_shape(op.output().shape());
  return editor.replace(op, picking.op().output());
}

// Treats each channel by itself, and either all alike or with weights that can be reordered.
bool works_by_channel(Op op) {
  if (op.output().shape().rank() == 0 || op.input(0).shape().dim(-1) != op.output().shape().dim(-1)) return false;
  if (op.is(OpCode::DepthwiseConv2D)) return WeightedOp::of(op).has_value();
  if (op.output().quantization().is_per_axis()) return false;
  if (definition_of(op.code()).axes.form == Axes::Margins) return op.input(1).is_constant();
  const bool is_pool = window_of(op) && !weight_layout(op.code());
  return keeps_channels(op) || is_pool || (has_trait(op, Trait::Elementwise) && op.input_count() == 1);
}

Outcome reorder_channels_in_layers_after(Op op, Editor& editor) {
  const auto pick = channel_pick_at(op);
  auto readers = pick ? trace_downstream(op.output(), works_by_channel) : std::nullopt;
  if (!readers) return no_match();

  Ints inverse(pick->x.shape()[-1], -1);
  for (std::int64_t i = 0; i < std::ssize(pick->order); ++i) inverse[pick->order[i]] = i;
  if (inverse.size() != pick->order.size()) return no_match();
  if (std::ranges::count(inverse, -1) > 0) return decline("it repeats channels");
  if (!std::ranges::all_of(readers->layers, &WeightedOp::is_dense))
    return decline("a layer works on groups of channels");
  for (const Op passed : readers->passed) {
    if (const auto depthwise = WeightedOp::of(passed)) readers->layers.push_back(*depthwise);
  }
  for (const WeightedOp& layer : readers->layers) {
    if (const auto obstacle = layer.obstacle_to_copying(editor.allowance())) return decline(*obstacle);
  }

  for (const WeightedOp& layer : readers->layers) {
    if (layer.is_depthwise()) layer.pick_outputs(editor, inverse);
    else layer.pick_inputs(editor, inverse);
  }
  op.output().replace_reads_with(pick->x);
  for (const Op passed : readers->passed) renew(passed.output());
  return changed();
}

}  // namespace

Rules channel_order_rules() {
  return {
      {"pick-channels-in-layer-before",
       "Picks or reorders a layer's filters rather than the channels of its result",
       {OpCode::Gather, OpCode::Slice, OpCode::StridedSlice, OpCode::Reshape},
       pick_channels_in_layer_before},
      {"reorder-channels-in-layers-after",
       "Folds a channel shuffle into the weights of the layers that read it",
       {OpCode::Gather, OpCode::StridedSlice, OpCode::Reshape},
       reorder_channels_in_layers_after,
       Rounds},
  };
}

}  // namespace tflpipe::optimize
