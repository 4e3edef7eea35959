#include "accuracy/equalize.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "accuracy/channel_group.h"
#include "channels.h"
#include "integer/saturation.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

/// One positive number for each channel of a group.
using Factors = std::vector<float>;

constexpr float largest_factor = 1e4F;

/// The channel that a consumer reads at each index of its weights' last axis.
std::vector<std::int64_t> column_channels(Op consumer, const ChannelGroup& group) {
  const WeightLayout layout = *weight_layout(consumer.code());
  const std::int64_t columns = consumer.input(layout.weights).shape()[-1];
  const std::int64_t multiplier = consumer.is(OpCode::DepthwiseConv2D) ? columns / consumer.input(0).shape()[-1] : 1;
  std::vector<std::int64_t> channels(columns);
  for (std::int64_t column = 0; column < columns; ++column) channels[column] = column / multiplier % group.channels;
  return channels;
}

/// Weights and biases while they are being rescaled.
class Rescaler {
 public:
  const Array& value(Tensor constant) { return own_value(constant); }

  /// Calls `visit(row, channel, weight)` for each weight of an operator that reads the group.
  template <class Visit>
  void for_each_weight(Op consumer, const ChannelGroup& group, const Visit& visit) {
    const WeightLayout layout = *weight_layout(consumer.code());
    const Array& weights = value(consumer.input(layout.weights));
    const std::vector<std::int64_t> channels = column_channels(consumer, group);
    const std::span<const float> values = weights.view<float>();
    const std::size_t row_length = values.size() / weights.shape()[0];
    const bool is_depthwise = consumer.is(OpCode::DepthwiseConv2D);
    for (std::size_t first = 0; first < values.size(); first += channels.size()) {
      const std::size_t row = first / row_length;
      for (std::size_t column = 0; column < channels.size(); ++column) {
        visit(is_depthwise ? column : row, channels[column], values[first + column]);
      }
    }
  }

  void divide_channels(const ChannelGroup& group, const Factors& factors) {
    Factors inverses = factors;
    for (float& inverse : inverses) inverse = 1 / inverse;
    for (const Op producer : group.producers) {
      const WeightLayout layout = *weight_layout(producer.code());
      multiply(producer.input(layout.weights), layout.output_channel_axis, inverses);
      if (const Tensor bias = producer.input(layout.bias)) multiply(bias, bias.shape().rank() - 1, inverses);
    }
    for (const Op consumer : group.consumers) {
      const WeightLayout layout = *weight_layout(consumer.code());
      Factors columns;
      for (const std::int64_t channel : column_channels(consumer, group)) columns.push_back(factors[channel]);
      multiply(consumer.input(layout.weights), layout.input_channel_axis, columns);
    }
    changed_.insert(group.tensors.begin(), group.tensors.end());
    for (const Op gate : group.gates) gates_.emplace_back(gate, factors);
  }

  /// Puts new tensors in the place of all whose values have changed.
  void commit(Graph graph) {
    for (const Tensor old : graph.tensors()) {
      if (!changed_.contains(old)) continue;
      const std::string name = derived_name(old, "eq");
      const Tensor fresh =
          old.is_constant() ? graph.add_constant(value(old), {}, name) : graph.add_tensor(old.type(), name);
      if (const Op producer = old.producer()) producer.set_output(0, fresh);
      old.replace_reads_with(fresh);
      graph.remove(old);
    }
    for (const auto& [gate, factors] : gates_) {
      const Builder builder(gate);
      const Tensor restored = builder.op(OpCode::Mul, {gate.input(0), builder.floats({std::ssize(factors)}, factors)});
      restored.set_name(derived_name(gate.input(0), "gate"));
      gate.set_input(0, restored);
    }
  }

 private:
  Array& own_value(Tensor constant) { return values_.try_emplace(constant, constant.value()).first->second; }

  void multiply(Tensor constant, int axis, const Factors& factors) {
    scale_channels(own_value(constant), axis, factors);
    changed_.insert(constant);
  }

  std::unordered_map<Tensor, Array> values_;
  std::set<TensorId> changed_;
  std::vector<std::pair<Op, Factors>> gates_;
};

/// The largest weight that reads each channel.
Factors column_peaks(Rescaler& rescaler, const ChannelGroup& group) {
  Factors peaks(group.channels);
  for (const Op consumer : group.consumers) {
    const Array& weights = rescaler.value(consumer.input(weight_layout(consumer.code())->weights));
    const Factors own = channel_peaks(weights, weights.shape().rank() - 1);
    for (std::size_t column = 0; const std::int64_t channel : column_channels(consumer, group))
      peaks[channel] = std::max(peaks[channel], own[column++]);
  }
  return peaks;
}

/// What calibration saw of each channel, at its largest in the group's tensors.
struct Activity {
  Factors peaks;
  Factors mean_squares;
};

std::optional<Activity> activity_of(const ChannelGroup& group, const Statistics& statistics) {
  Activity activity{Factors(group.channels), Factors(group.channels)};
  for (const Tensor tensor : group.tensors) {
    const TensorStatistics* seen = statistics.find(tensor);
    if (seen == nullptr || seen->unbounded || seen->channels.size() == 0) return std::nullopt;
    // Above the knee, the product's own peak speaks for a gated tensor, and far below it nothing matters.
    const bool is_gated = std::ranges::any_of(group.gates, [&](Op gate) { return gate.input(0) == tensor; });
    for (std::size_t i = 0; i < seen->channels.size(); ++i) {
      const std::size_t channel = i % group.channels;
      activity.peaks[channel] =
          std::max(activity.peaks[channel], std::min(seen->channels.peaks[i], is_gated ? swish_knee : HUGE_VALF));
      if (is_gated) continue;
      activity.mean_squares[channel] = std::max<float>(activity.mean_squares[channel], seen->channels.mean_square(i));
    }
  }
  return activity;
}

/// The noise power at the consumers' outputs, from rounding the activations and the consumers' weights.
double predicted_noise(Rescaler& rescaler, const ChannelGroup& group, const Activity& activity, const Factors& factors,
                       double activation_steps) {
  double activation_step = 0;
  Factors energies(group.channels);
  for (std::int64_t channel = 0; channel < group.channels; ++channel) {
    activation_step = std::max(activation_step, activity.peaks[channel] / factors[channel] / activation_steps);
    energies[channel] = activity.mean_squares[channel] / (factors[channel] * factors[channel]);
  }
  struct Row {
    float peak = 0;
    float gain = 0;
    float input_energy = 0;
  };
  double noise = 0;
  for (const Op consumer : group.consumers) {
    const WeightLayout layout = *weight_layout(consumer.code());
    std::vector<Row> rows(consumer.input(layout.weights).shape()[layout.output_channel_axis]);
    rescaler.for_each_weight(consumer, group, [&](std::size_t index, std::int64_t channel, float weight) {
      Row& row = rows[index];
      const float scaled = weight * factors[channel];
      row.peak = std::max(row.peak, std::abs(scaled));
      row.gain += scaled * scaled;
      row.input_energy += energies[channel];
    });
    for (const Row& row : rows) {
      noise += (activation_step * activation_step * row.gain) + (std::pow(row.peak / 127.0, 2) * row.input_energy);
    }
  }
  return noise;
}

/// Calibration may have seen little of a rare channel, so none is taken to matter far less than the typical one.
Factors cautious_peaks(const Factors& peaks, const Factors& weights) {
  Factors effects;
  for (std::size_t channel = 0; channel < peaks.size(); ++channel) {
    if (peaks[channel] * weights[channel] > 0) effects.push_back(peaks[channel] * weights[channel]);
  }
  if (effects.empty()) return peaks;
  std::ranges::sort(effects);
  const float least_effect = effects[effects.size() / 2] / 2;
  Factors cautious = peaks;
  for (std::size_t channel = 0; channel < peaks.size(); ++channel) {
    if (weights[channel] > 0) cautious[channel] = std::max(peaks[channel], least_effect / weights[channel]);
  }
  return cautious;
}

/// `share` 1 would even the activations, and 0 the weights. The largest activation stays as large as it is.
Factors blended_factors(const Activity& activity, const Factors& weights, float share, bool is_capped) {
  // RELU6's, and a rule of thumb for how far new inputs pass the peaks that calibration saw.
  constexpr float cap = 6;
  constexpr float cap_headroom = 1.5F;
  const Factors peaks = cautious_peaks(activity.peaks, weights);
  Factors factors(peaks.size());
  float largest = 0;
  for (std::size_t channel = 0; channel < peaks.size(); ++channel) {
    if (peaks[channel] == 0 || weights[channel] == 0) continue;
    factors[channel] = std::pow(peaks[channel], share) / std::pow(weights[channel], 1 - share);
    largest = std::max(largest, peaks[channel] / factors[channel]);
  }
  const float largest_before = std::ranges::max(activity.peaks);
  for (std::size_t channel = 0; channel < peaks.size(); ++channel) {
    float& factor = factors[channel];
    factor = factor == 0 ? 1 : std::clamp(factor * largest / largest_before, 1 / largest_factor, largest_factor);
    if (is_capped) factor = std::min(1.0F, std::max(factor, peaks[channel] * cap_headroom / cap));
  }
  return factors;
}

/// So that an int8 constant holds them exactly.
void round_to_eight_bits(Factors& factors) {
  const float step = std::ranges::max(factors) / 255;
  for (float& factor : factors) factor = std::max(std::round(factor / step), 1.0F) * step;
}

std::optional<Factors> best_factors(Rescaler& rescaler, const ChannelGroup& group, const Activity& activity,
                                    double activation_steps) {
  // A gate costs an operator.
  const double worthwhile = group.gates.empty() ? 0.9 : 0.5;
  if (std::ranges::max(activity.peaks) == 0) return std::nullopt;
  const Factors weights = column_peaks(rescaler, group);
  double least = worthwhile * predicted_noise(rescaler, group, activity, Factors(group.channels, 1), activation_steps);
  std::optional<Factors> best;
  // Evening the activations fully would leave no channel any room beyond what calibration saw of it.
  for (const float share : {0.25F, 0.5F, 0.75F}) {
    Factors factors = blended_factors(activity, weights, share, group.is_capped);
    if (!group.gates.empty()) round_to_eight_bits(factors);
    const double noise = predicted_noise(rescaler, group, activity, factors, activation_steps);
    if (!(noise < least)) continue;
    least = noise;
    best = std::move(factors);
  }
  return best;
}

/// The largest weight that makes each channel. A large bias counts too, or evening would blow it up.
Factors row_peaks(Rescaler& rescaler, const ChannelGroup& group) {
  Factors peaks(group.channels);
  const auto include = [&](Tensor constant, int axis, float share) {
    const Factors own = channel_peaks(rescaler.value(constant), axis);
    for (std::size_t channel = 0; channel < peaks.size(); ++channel) {
      peaks[channel] = std::max(peaks[channel], share * own.at(channel));
    }
  };
  for (const Op producer : group.producers) {
    const WeightLayout layout = *weight_layout(producer.code());
    include(producer.input(layout.weights), layout.output_channel_axis, 1);
    if (const Tensor bias = producer.input(layout.bias)) include(bias, bias.shape().rank() - 1, 0.25F);
  }
  return peaks;
}

Factors balancing_factors(Rescaler& rescaler, const ChannelGroup& group) {
  Factors factors = row_peaks(rescaler, group);
  const Factors columns = column_peaks(rescaler, group);
  for (std::size_t channel = 0; channel < factors.size(); ++channel) {
    const float ratio = factors[channel] / columns[channel];
    factors[channel] = std::isnormal(ratio) ? std::sqrt(ratio) : 1;
  }
  return factors;
}

}  // namespace

int equalize(Model& model, const Statistics& statistics, double activation_steps, bool through_gates) {
  int count = 0;
  for (const Graph graph : model.graphs()) {
    Rescaler rescaler;
    std::vector<ChannelGroup> groups = channel_groups(graph);
    if (!through_gates) std::erase_if(groups, [](const ChannelGroup& group) { return !group.gates.empty(); });
    // From the last, so that the outputs at which noise is added up have already been evened.
    std::ranges::reverse(groups);
    for (const ChannelGroup& group : groups) {
      const auto activity = activity_of(group, statistics);
      const auto factors = activity ? best_factors(rescaler, group, *activity, activation_steps) : std::nullopt;
      if (!factors) continue;
      rescaler.divide_channels(group, *factors);
      ++count;
    }
    rescaler.commit(graph);
  }
  return count;
}

int equalize_weights(Model& model) {
  // Each group shifts the balance of its neighbours; this many rounds settle a deep chain well enough.
  constexpr int most_rounds = 8;
  constexpr float negligible = 0.02F;
  int count = 0;
  for (const Graph graph : model.graphs()) {
    Rescaler rescaler;
    std::vector<ChannelGroup> groups = channel_groups(graph);
    std::erase_if(groups, [](const ChannelGroup& group) { return group.is_capped || !group.gates.empty(); });
    bool is_settled = false;
    for (int round = 0; round < most_rounds && !is_settled; ++round) {
      is_settled = true;
      for (const ChannelGroup& group : groups) {
        const Factors factors = balancing_factors(rescaler, group);
        if (std::ranges::all_of(factors, [](float factor) { return std::abs(factor - 1) < negligible; })) continue;
        rescaler.divide_channels(group, factors);
        is_settled = false;
      }
    }
    rescaler.commit(graph);
    count += static_cast<int>(groups.size());
  }
  return count;
}

}  // namespace tflpipe::quantizer
