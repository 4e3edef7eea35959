#include "verify/hunt/reach.h"

#include <algorithm>
#include <array>
#include <random>

#include "ops/definition.h"
#include "targets/operands.h"
#include "tflpipe/builder.h"
#include "verify/comparison.h"

namespace tflpipe::hunt {
namespace {

/// Besides the ends of a range, where the functions that are not monotonic turn: ABS, GELU, HARD_SWISH, SIN and COS.
constexpr auto turning_points =
    std::to_array<double>({-HUGE_VAL, HUGE_VAL, 0, -0.75, -1.5, -1.5707963, 1.5707963, 3.1415927});

// The first call of a subgraph, in a model without recursion.
Tensor argument_for(Tensor input) {
  const std::vector<Tensor> inputs = input.graph().inputs();
  const auto from_end = inputs.end() - std::ranges::find(inputs, input);
  for (const Graph graph : input.graph().model().graphs()) {
    if (graph == input.graph()) break;
    for (const Op op : graph.ops()) {
      if (from_end > 0 && op.input_count() >= from_end && std::ranges::count(op.subgraphs(), input.graph()) > 0)
        return op.input(op.input_count() - static_cast<int>(from_end));
    }
  }
  return {};
}

std::int64_t channels_of(Tensor tensor) { return tensor.shape().rank() > 0 ? tensor.shape()[-1] : 1; }

// Whether one range for all channels would give some of them values that tests are likely to try, and they cannot have.
bool differ_by_channel(const Intervals& intervals) {
  constexpr Interval tried{-1e4, 1e4};
  const Interval all = tried.clamp(hull(intervals));
  return std::ranges::any_of(intervals, [&](const Interval& one) { return one.low > all.low || one.high < all.high; });
}

}  // namespace

Interval after_activation(Op op, const Interval& interval) {
  const auto code = has_trait(op, Trait::FusesActivation) ? as_operator(op.get(attr::activation)) : std::nullopt;
  const ClampRange range = code ? definition_of(*code).clamp.value_or(ClampRange()) : ClampRange();
  return Interval{range.low, range.high}.clamp(interval);
}

const Reach::Facts& Reach::facts(Tensor tensor) {
  for (std::vector<Tensor> pending{tensor}; !pending.empty();) {
    const Tensor next = pending.back();
    const std::size_t waiting = pending.size();
    const std::vector<Tensor> inputs = facts_.contains(next) ? std::vector<Tensor>{} : premises(next);
    std::ranges::copy_if(inputs, std::back_inserter(pending), [&](Tensor input) { return !facts_.contains(input); });
    if (pending.size() > waiting) continue;
    pending.pop_back();
    if (facts_.contains(next)) continue;
    Facts found = derive(next, inputs);
    for (Interval& interval : found.intervals)
      interval = interval_of(next.type()).clamp(interval.is_empty() ? Interval{0, 0} : interval);
    facts_.emplace(next, std::move(found));
  }
  return facts_.at(tensor);
}

std::vector<Tensor> Reach::premises(Tensor tensor) {
  std::vector<Tensor> inputs;
  if (can_run(tensor.producer())) inputs = tensor.producer().inputs();
  else if (tensor.is_graph_input()) inputs = {argument_for(tensor)};
  std::vector<Tensor> varying;
  for (const Tensor input : inputs) {
    if (input && regions_.varies(input) && std::ranges::count(varying, input) == 0) varying.push_back(input);
  }
  return varying;
}

Interval Reach::seen(Tensor tensor) const {
  const Tensor stored = stored_constant(tensor);
  const Tensor held = stored ? stored : tensor;
  Interval interval;
  if (const Array value = held_value(held, trial_); value && holds_numbers(held.type())) {
    for (const double number : numbers_in(value, held.type())) interval.include(number);
  }
  return interval;
}

Reach::Facts Reach::derive(Tensor tensor, const std::vector<Tensor>& inputs) {
  const Op op = tensor.producer();
  if (tensor.is_graph_input()) return of_graph_input(tensor, inputs);
  if (!can_run(op)) return {{seen(tensor)}, tensor};
  if (!holds_numbers(tensor.type()) || !std::ranges::all_of(inputs, holds_numbers, &Tensor::type))
    return {{seen(tensor)}};
  try {
    if (auto found = of_layer(op, inputs)) return *found;
    if (auto found = of_function(op, inputs)) return *found;
    const bool selects = has_trait(op, Trait::MovesData) || has_property(op, Property::CommutesWithClamping) ||
                         has_property(op, Property::Averages);
    return selects ? of_selection(tensor, inputs) : by_running(tensor, inputs);
  } catch (const ModelError&) {
    return {{seen(tensor)}};
  }
}

Reach::Facts Reach::of_graph_input(Tensor input, const std::vector<Tensor>& arguments) {
  if (std::ranges::count(entry_graphs(input.graph().model()), input.graph()) > 0)
    return {{interval_of(input.type())}, input};
  const bool is_free = !arguments.empty() && facts_.at(arguments[0]).origin;
  return {{is_free ? hull(facts_.at(arguments[0]).intervals) : seen(input)}, input};
}

// A channel is largest where each of its weights meets that end of the input's range which has the weight's sign.
std::optional<Reach::Facts> Reach::of_layer(Op op, const std::vector<Tensor>& inputs) {
  const auto layout = weight_layout(op.code());
  const Tensor stored = layout ? stored_constant(op.input(layout->weights)) : Tensor();
  if (!stored || inputs != std::vector{op.input(layout->data)} || stored.shape().element_count() == 0)
    return std::nullopt;
  const Interval input = hull(facts_.at(inputs[0]).intervals);
  const int axis = stored.shape().normalize(layout->output_channel_axis);
  const std::size_t channels = stored.shape()[axis];
  std::size_t run = 1;
  for (int inner = axis + 1; inner < stored.shape().rank(); ++inner) run *= stored.shape()[inner];

  Intervals sums(channels, {0, 0});
  const Array real = stored.real_value();
  const auto weights = real.view<float>();
  for (std::size_t start = 0; start < weights.size(); start += run) {
    double total = 0;
    double size = 0;
    for (const float weight : weights.subspan(start, run)) {
      total += weight;
      size += std::abs(weight);
    }
    Interval& sum = sums[(start / run) % channels];
    sum.low += (((total + size) * input.low) + ((total - size) * input.high)) / 2;
    sum.high += (((total + size) * input.high) + ((total - size) * input.low)) / 2;
  }
  const Tensor bias = op.input(layout->bias) ? stored_constant(op.input(layout->bias)) : Tensor();
  const std::vector<float> shifts = bias ? bias.real_value().to_floats() : std::vector<float>{};
  for (std::size_t channel = 0; Interval& sum : sums) {
    const double shift = shifts.size() == channels ? shifts[channel++] : 0;
    sum = after_activation(op, {sum.low + shift, sum.high + shift});
  }
  return Facts{sums, op.output()};
}

// A continuous function of free floats takes every value between those that it is seen to take.
std::optional<Reach::Facts> Reach::of_function(Op op, const std::vector<Tensor>& inputs) {
  if (!has_trait(op, Trait::Elementwise) || inputs.empty() || inputs.size() > 2) return std::nullopt;
  const Tensor result = op.output();
  std::vector<Array> operands(op.input_count());
  bool is_by_channel = inputs.size() == 1 && facts_.at(inputs[0]).intervals.size() > 1;
  for (int index = 0; index < op.input_count(); ++index) {
    const Tensor input = op.input(index);
    if (!input || std::ranges::count(inputs, input) > 0) continue;
    const std::int64_t count = input.shape().element_count();
    if (count != 1 && (count != channels_of(input) || count != channels_of(result))) return std::nullopt;
    is_by_channel = is_by_channel || count > 1;
    operands[index] = trial_.value(input);
  }
  const std::size_t channels = is_by_channel ? channels_of(result) : 1;
  const std::size_t points = turning_points.size();
  const std::size_t rows = inputs.size() == 1 ? points : points * points;
  for (int index = 0; index < op.input_count(); ++index) {
    const Tensor input = op.input(index);
    if (std::ranges::count(inputs, input) == 0) continue;
    Intervals ranges = facts_.at(input).intervals;
    if (ranges.size() != channels) ranges.assign(channels, hull(ranges));
    std::vector<double> numbers;
    for (std::size_t row = 0; row < rows; ++row) {
      for (const Interval& range : ranges)
        numbers.push_back(range.clamp(turning_points[input == inputs[0] ? row % points : row / points]));
    }
    operands[index] = array_of(numbers, input.type(), {static_cast<std::int64_t>(rows), std::ssize(ranges)});
  }

  Intervals intervals(channels);
  bool is_continuous = !has_property(op, Property::Discontinuous) &&
                       !(has_property(op, Property::Quantizes) && is_float(result.dtype())) &&
                       std::ranges::all_of(inputs, [](Tensor input) { return input.dtype() == DType::Float32; });
  for (std::size_t index = 0; const double number : numbers_in(evaluator_.run(op, operands).at(0), result.type())) {
    intervals[index++ % channels].include(number);
    is_continuous = is_continuous && std::isfinite(number);
  }
  return Facts{intervals, is_continuous ? origin_through(result, inputs) : Tensor()};
}

// Each result lies between some of the operator's data.
Reach::Facts Reach::of_selection(Tensor result, const std::vector<Tensor>& inputs) {
  const Op op = result.producer();
  const bool keeps_channels = has_property(op, Property::TakesPictures) && inputs == std::vector{op.input(0)} &&
                              channels_of(inputs[0]) == channels_of(result);
  Intervals intervals = keeps_channels ? facts_.at(inputs[0]).intervals : Intervals(1);
  bool is_free = !has_trait(op, Trait::Elementwise);
  for (const int index : keeps_channels ? std::vector<int>{} : data_inputs(op)) {
    const auto known = facts_.find(op.input(index));
    intervals[0].include(known != facts_.end() ? hull(known->second.intervals) : seen(op.input(index)));
    is_free = is_free && known != facts_.end() && !differ_by_channel(known->second.intervals);
  }
  if (targets::pads_with_value(op) && !op.input(2)) intervals[0].include(0);
  for (Interval& interval : intervals) interval = after_activation(op, interval);
  return {intervals, is_free && inputs.size() == 1 ? origin_through(result, inputs) : Tensor()};
}

Reach::Facts Reach::by_running(Tensor result, const std::vector<Tensor>& inputs) {
  const Op op = result.producer();
  Interval interval = seen(result);
  std::mt19937 random(1);
  // All at the low end, all at the high end, and each at either.
  for (const unsigned high_ends : {0, 2, 1}) {
    std::vector<Array> operands;
    for (const Tensor input : op.inputs()) {
      Array& operand = operands.emplace_back(input ? trial_.value(input) : Array());
      if (std::ranges::count(inputs, input) == 0 || !holds_reals(input.type())) continue;
      const Interval range = hull(facts_.at(input).intervals);
      const Shape shape = operand ? operand.shape() : input.shape().fixed();
      std::vector<double> numbers(shape.element_count());
      for (double& number : numbers) number = random() % 2 < high_ends ? range.high : range.low;
      operand = array_of(numbers, input.type(), shape);
    }
    const Array value = evaluator_.run(op, operands).at(targets::output_index(result));
    for (const double number : numbers_in(value, result.type())) interval.include(number);
  }
  if (macs(op) > 0) return {{interval}, result};
  const bool is_free = has_trait(op, Trait::Reduces) && inputs.size() == 1 && result.dtype() == DType::Float32;
  return {{interval}, is_free ? origin_through(result, inputs) : Tensor()};
}

// An operator that repeats values ties its results to each other, and so does one whose inputs have one origin.
Tensor Reach::origin_through(Tensor result, const std::vector<Tensor>& inputs) {
  const Tensor first = facts_.at(inputs.front()).origin;
  const Tensor last = facts_.at(inputs.back()).origin;
  const auto is_as_large = [&](Tensor input) {
    return input.shape().element_count() >= result.shape().element_count();
  };
  if (!first || !last || std::ranges::none_of(inputs, is_as_large)) return {};
  if (inputs.size() == 1) return first;
  return first != last ? result : Tensor();
}

std::optional<Approach> Reach::approach(const Region& region) {
  // If one side reads a tensor that the other does not, the pass may know that it follows from the others.
  const bool may_be_related = static_cast<bool>(regions_.unshared_source(region));
  Approach approach{.data = region.data, .fixed = region.fixed};
  const auto is_bound = [&](Tensor tensor) {
    if (!can_run(tensor.producer())) return false;
    if (may_be_related && approach.data.size() > 1) return true;
    const Tensor origin = facts(tensor).origin;
    return !origin || std::ranges::count(approach.data, origin, [&](Tensor other) { return facts(other).origin; }) > 1;
  };
  const auto position = [&](Op op) { return regions_.position(op); };
  while (approach.ops.size() <= Region::most_ops) {
    std::ranges::sort(approach.data, std::greater(), [&](Tensor tensor) { return position(tensor.producer()); });
    const auto latest = std::ranges::find_if(approach.data, is_bound);
    if (latest == approach.data.end()) {
      std::ranges::sort(approach.ops, {}, position);
      return approach;
    }
    const Op op = approach.ops.emplace_back(latest->producer());
    std::erase_if(approach.data, [&](Tensor tensor) { return tensor.producer() == op; });
    for (const Tensor input : op.inputs()) {
      if (!input || input.is_constant() || std::ranges::count(approach.ops, input.producer()) > 0) continue;
      std::vector<Tensor>& list = regions_.varies(input) ? approach.data : approach.fixed;
      if (std::ranges::count(list, input) == 0) list.push_back(input);
    }
  }
  return std::nullopt;
}

}  // namespace tflpipe::hunt
