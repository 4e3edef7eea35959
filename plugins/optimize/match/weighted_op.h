#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "allowance.h"
#include "match/operands.h"

namespace tflpipe::optimize {

/// A convolution or fully connected operator with constant weights and bias. Its channels are its tensors' last axes.
/// An edit gives it new constants, so others that share the old ones are not touched.
class WeightedOp {
 public:
  static std::optional<WeightedOp> of(Op op);

  Op op() const { return op_; }
  const WeightLayout& layout() const { return layout_; }
  Tensor data() const { return op_.input(layout_.data); }
  Tensor weights() const { return op_.input(layout_.weights); }
  Tensor bias() const { return op_.input(layout_.bias); }
  std::int64_t output_channels() const { return weights().shape()[layout_.output_channel_axis]; }
  bool is_depthwise() const { return op_.is(OpCode::DepthwiseConv2D); }
  /// Each output channel reads every input channel.
  bool is_dense() const;
  /// Some outputs see zeros that are not in the input.
  bool reads_padding() const;

  /// Why the weights cannot be multiplied by a number, or be given a new order; nothing if they can.
  std::optional<std::string> obstacle_to_scaling(const Allowance& allowance) const;
  std::optional<std::string> obstacle_to_copying(const Allowance& allowance) const;

  /// XNNPACK reads the bias of a convolution as float16 if its weights are, whatever type the bias has.
  bool needs_half_bias() const;
  /// Whether the bias, in the type that it needs, holds its sum with these offsets.
  bool can_shift_outputs(std::span<const float> offsets) const;

  /// For each output channel, how large the terms get that these offsets of the input channels add to it.
  std::vector<float> weighted_magnitudes(std::span<const float> offsets) const;

  /// Each of these takes one number a channel.
  void scale_outputs(const Builder& builder, std::span<const float> factors) const;
  void shift_outputs(const Builder& builder, std::span<const float> offsets) const;
  void scale_inputs(const Builder& builder, std::span<const float> factors) const;
  void shift_inputs(const Builder& builder, std::span<const float> offsets) const;
  /// New channel `i` is old channel `order[i]`.
  void pick_outputs(const Builder& builder, const Ints& order) const;
  void pick_inputs(const Builder& builder, const Ints& order) const;

 private:
  WeightedOp(Op op, WeightLayout layout) : op_(op), layout_(layout) {}
  std::vector<float> bias_values() const;
  std::vector<float> shifted_bias(std::span<const float> offsets) const;
  void set_bias(const Builder& builder, std::span<const float> values) const;
  void for_each_run(const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& visit) const;
  template <class Term>
  std::vector<float> sums_over_inputs(std::span<const float> offsets, Term term) const;

  Op op_;
  WeightLayout layout_;
};

/// The operators that lead from a producer to the tensor that a rule looks at, where that tensor and each on the way
/// has no other use. Other results of a split on the way are not counted.
struct Upstream {
  Op producer;
  /// First to last.
  std::vector<Op> movers;
  /// What the producer and each mover pass on.
  std::vector<Tensor> tensors;

  bool passes_a_split() const;
  /// For after an edit of the producer. Returns the last tensor.
  Tensor renew_tensors() const;
};
/// Goes back through operators that only move data. The producer is null if the way is not private.
Upstream trace_upstream(Tensor tensor);

/// Everything that reads a tensor, directly or through other operators, if it all ends in layers.
struct Downstream {
  std::vector<Op> passed;
  std::vector<WeightedOp> layers;
};
/// `passes` says which operators lead on rather than end the way. The tensor must be the data input of each.
std::optional<Downstream> trace_downstream(Tensor tensor, const std::function<bool(Op)>& passes);

/// Each channel of its result comes from the same channel of its input, by copying or averaging.
bool keeps_channels(Op op);

}  // namespace tflpipe::optimize
