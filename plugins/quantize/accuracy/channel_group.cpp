#include "accuracy/channel_group.h"

#include <algorithm>
#include <unordered_set>

#include "integer/saturation.h"
#include "ops/axis_map.h"
#include "plan.h"

namespace tflpipe::quantizer {
namespace {

/// The size of the last axis; 0 if it is not known.
std::int64_t channels_of(Tensor tensor) {
  return tensor.shape().rank() > 0 && !tensor.shape().dim(-1).dynamic ? tensor.shape()[-1] : 0;
}

bool is_own_constant(Tensor tensor) { return is_float32(tensor) && tensor.is_constant() && tensor.use_count() == 1; }

bool has_own_weights(Op op) {
  if (!op || quantization_rule(op.code(), DType::Int8) != QuantizationRule::Weighted) return false;
  const WeightLayout layout = *weight_layout(op.code());
  const Tensor bias = op.input(layout.bias);
  return is_own_constant(op.input(layout.weights)) && (!bias || is_own_constant(bias));
}

bool reads_whole_channels(Op op, int index) {
  const WeightLayout layout = *weight_layout(op.code());
  if (index != layout.data) return false;
  const std::int64_t columns = op.input(layout.weights).shape()[layout.input_channel_axis];
  const std::int64_t channels = channels_of(op.input(index));
  return op.is(OpCode::Conv2D) ? columns == channels : channels > 0 && columns % channels == 0;
}

/// Whether each result element is s times as large if the data elements of its channel are.
bool passes_factors(Op op) {
  if (!op || op.output_count() != 1) return false;
  if (has_trait(op, Trait::Reshapes)) return true;
  const auto keeps_channels = [&](int index) { return channels_of(op.input(index)) == channels_of(op.output()); };
  if (has_property(op, Property::JointlyHomogeneous)) return keeps_channels(0) && keeps_channels(1);
  // A RELU6 is one below its cap, which the group records.
  if (!has_property(op, Property::Homogeneous) && !op.is(OpCode::Relu6)) return false;
  if (!has_trait(op, Trait::Reduces)) return keeps_channels(0);
  const auto map = axis_map(op);
  return map && !map->works_along(map->rank - 1);
}

int passed_inputs(Op op) { return has_property(op, Property::JointlyHomogeneous) ? 2 : 1; }

/// Gathers all that is tied to `start`, and returns whether the factors can be absorbed on every side.
bool grow(ChannelGroup& group, Tensor start, std::unordered_set<Tensor>& seen) {
  bool is_closed = true;
  const auto reach = [&](Tensor tensor) {
    if (seen.insert(tensor).second) group.tensors.push_back(tensor);
  };
  reach(start);
  for (std::size_t next = 0; next < group.tensors.size(); ++next) {
    const Tensor tensor = group.tensors[next];
    const Op producer = tensor.producer();
    is_closed &= is_float32(tensor) && channels_of(tensor) > 0 && channels_of(tensor) % group.channels == 0 &&
                 tensor.use_count() == std::ssize(tensor.uses());
    if (has_own_weights(producer) && channels_of(tensor) == group.channels) {
      group.producers.push_back(producer);
    } else if (const Tensor gated = swish_input(producer)) {
      reach(gated);
    } else if (passes_factors(producer)) {
      for (int index = 0; index < passed_inputs(producer); ++index) reach(producer.input(index));
    } else {
      is_closed = false;
      continue;
    }
    const Activation activation = producer.get(attr::activation);
    group.is_capped |= activation == Activation::Relu6 || producer.is(OpCode::Relu6);
    is_closed &= activation == Activation::None || activation == Activation::Relu || activation == Activation::Relu6;

    for (const auto& [reader, index] : tensor.uses()) {
      if (has_own_weights(reader) && reads_whole_channels(reader, index)) group.consumers.push_back(reader);
      else if (swish_input(reader) == tensor) reach(reader.output());
      else if (reader.is(OpCode::Logistic) && swish_input(reader.output().only_reader()) == tensor &&
               channels_of(tensor) == group.channels)
        group.gates.push_back(reader);
      else if (passes_factors(reader) && index < passed_inputs(reader)) reach(reader.output());
      else is_closed = false;
    }
  }
  return is_closed && !group.consumers.empty();
}

}  // namespace

std::vector<ChannelGroup> channel_groups(Graph graph) {
  std::vector<ChannelGroup> groups;
  std::unordered_set<Tensor> claimed;
  for (const Op op : graph.ops()) {
    if (!has_own_weights(op) || claimed.contains(op.output()) || channels_of(op.output()) < 2) continue;
    ChannelGroup group;
    group.channels = channels_of(op.output());
    std::unordered_set<Tensor> seen;
    const bool is_closed = grow(group, op.output(), seen);
    claimed.merge(seen);
    if (is_closed) groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace tflpipe::quantizer
