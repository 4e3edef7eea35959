#include "verify/hunt/search.h"

#include <algorithm>

#include "ops/work.h"
#include "tflpipe/facts.h"
#include "verify/data/domain.h"
#include "verify/hunt/small_shapes.h"

namespace tflpipe::hunt {
namespace {

// In multiply-accumulates, from profiles of `optimize` on the test models: starting an operator, choosing an element
// and comparing one, fetching a weight that is used only once, and computing an element.
constexpr double cost_of_starting = 3e4;
constexpr double cost_of_choosing = 150;
constexpr double cost_of_fetching = 4;
constexpr double cost_of_computing = 32;
/// Trying all values is not held to the budget while it takes no more elements than this.
constexpr std::size_t most_exhaustive_elements = std::size_t{1} << 20;
/// Room for a 3x3 window to lie both inside a picture and across its border.
constexpr std::int64_t small_size = 4;

bool treats_elements_apart(Op op) { return has_trait(op, Trait::Elementwise) || has_trait(op, Trait::MovesData); }

bool is_within_trial_range(const Array& value) {
  return !value || value.dtype() != DType::Float32 ||
         std::ranges::all_of(value.view<float>(), [](float element) { return std::abs(element) <= largest_real; });
}

Tensor weights_that_meet(Tensor tensor, std::span<const Op> ops) {
  for (const Op op : ops) {
    const auto layout = weight_layout(op.code());
    if (!layout || op.input(layout->data) != tensor) continue;
    if (const Tensor weights = stored_constant(op.input(layout->weights))) return weights;
  }
  return {};
}

/// Nothing for a tensor that must keep the values of a trial, such as a size or an axis.
std::optional<Interval> accepted_values(Tensor tensor, std::span<const Op> readers) {
  if (!holds_numbers(tensor.type())) return std::nullopt;
  if (holds_reals(tensor.type()) || tensor.dtype() == DType::Bool) return interval_of(tensor.type());
  const data::Domain domain = data::domain_of(tensor);
  if (domain.exactly || domain.sorted ||
      !std::ranges::all_of(readers, [](Op op) { return output_shapes(op).has_value(); }))
    return std::nullopt;
  if (domain.limits.empty()) return interval_of(tensor.type());
  return interval_of(tensor.type()).clamp({0, static_cast<double>(std::ranges::min(domain.limits) - 1)});
}

}  // namespace

double cost_of(std::span<const Op> ops, double scale) {
  double cost = 0;
  std::vector<Shape> inputs;
  std::vector<Shape> outputs;
  for (const Op op : ops) {
    inputs.clear();
    outputs.clear();
    for (const Tensor input : op.inputs()) inputs.push_back(input ? input.shape() : Shape());
    for (const Tensor output : op.outputs()) outputs.push_back(output ? output.shape() : Shape());
    cost += cost_of_starting + (scale * work_of(op, inputs, outputs));
    if (const auto layout = weight_layout(op.code()); layout && layout->weights < std::ssize(inputs))
      cost += cost_of_fetching * static_cast<double>(inputs[layout->weights].element_count());
  }
  return cost;
}

Search::Search(const Region& region, Approach approach, Reach* reach, const Trial& trial, Contrast contrast,
               const Evaluator& old_evaluator)
    : region_(region),
      approach_(std::move(approach)),
      trial_(trial),
      contrast_(std::move(contrast)),
      old_evaluator_(old_evaluator),
      ops_(approach_.ops) {
  std::ranges::copy(region.before.ops, std::back_inserter(ops_));
  readers_.are_elementwise = std::ranges::all_of(ops_, treats_elements_apart);
  std::ranges::copy(region.after.ops, std::back_inserter(ops_));
  readers_.constants = plain_constants(ops_);
  readers_.jump = std::ranges::any_of(ops_, jumps);
  for (const Tensor tensor : approach_.fixed) fixed_[tensor] = trial.value(tensor);
  std::vector<Tensor> chosen;
  for (const Tensor tensor : approach_.data) {
    const Array& held = trial.value(tensor);
    const std::optional<Interval> accepted = accepted_values(tensor, ops_);
    if (!accepted) {
      fixed_[tensor] = held;
      continue;
    }
    Intervals bounds = reach != nullptr ? reach->intervals(tensor) : Intervals{*accepted};
    for (Interval& bound : bounds) bound = accepted->clamp(bound);
    slots_.push_back({tensor, held ? held.shape() : tensor.shape().fixed(), std::move(bounds)});
    if (reach != nullptr) slots_.back().weights = weights_that_meet(tensor, ops_);
    chosen.push_back(tensor);
  }
  if (readers_.are_elementwise) all_values_ = count_all_values(chosen);
  if (!approach_.ops.empty()) steering_.emplace(approach_, region, slots_);
}

std::vector<Slot> Search::small_slots() const {
  std::vector<Slot> slots = slots_;
  const auto is_lone = [](Tensor constant) { return constant.shape().element_count() == 1; };
  const bool has_lone_constants = std::ranges::all_of(readers_.constants, is_lone);
  const SmallShapes shapes(ops_, [&](Tensor tensor) { return !tensor.is_constant() && !fixed_.contains(tensor); });
  const bool is_pointwise = std::ranges::all_of(ops_, [](Op op) { return has_trait(op, Trait::Elementwise); });
  for (Slot& slot : slots) {
    const Shape real = slot.shape;
    if (real.rank() == 0) continue;
    slot.shape = all_values_ > 0 ? shapes.of(real, 1, false) : shapes.of(real, small_size, true);
    if (slot.bounds.size() > 1) slot.shape = slot.shape.with(-1, real[-1]);
    // One call then has room for all values, or for all edges.
    if (has_lone_constants && (all_values_ > 0 || is_pointwise) && (slot.bounds.size() == 1 || real.rank() > 1)) {
      const std::int64_t row = std::max<std::int64_t>(slot.shape.with(0, 1).element_count(), 1);
      slot.shape = slot.shape.with(0, (static_cast<std::int64_t>(all_values_ > 0 ? all_values_ : 64) + row - 1) / row);
    }
  }
  return slots;
}

double Search::cost_at(const std::vector<Slot>& slots) const {
  double elements = 0;
  double stored = 1;
  for (const Slot& slot : slots) {
    elements += static_cast<double>(slot.shape.element_count());
    stored += static_cast<double>(slot.tensor.shape().element_count());
  }
  return cost_of(ops_, elements / stored) + (cost_of_choosing * elements);
}

bool Search::derive_sources(Region::Values& values) const {
  if (!steering_) return true;
  Evaluator evaluator = old_evaluator_.fork();
  const OpRunner run_op = [&](Op op, std::vector<Array>& operands) { return evaluator.run(op, operands); };
  steering_->apply(values, run_op);
  run_ops(approach_.ops, values, run_op);
  // A mask is out of range on any input.
  return std::ranges::all_of(region_.data, [&](Tensor source) {
    return is_within_trial_range(values[source]) || !is_within_trial_range(trial_.value(source));
  });
}

std::optional<Finding> Search::run(const std::vector<Slot>& slots, Effort& effort, std::string_view first) {
  const bool is_resized = !std::ranges::equal(slots, slots_, {}, &Slot::shape, &Slot::shape);
  EdgeInputs inputs(slots, readers_);
  inputs.move_to_front(first);
  const double estimate = cost_at(slots);
  double cost = estimate;
  const bool is_short = inputs.size() * slots.front().shape.element_count() <= most_exhaustive_elements;
  bool has_tried = false;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const std::string_view kind = inputs.kind(index);
    const bool is_due = !has_tried || kind == first || (kind == EdgeInputs::all_values && is_short);
    if (!is_due && effort.spent + cost > effort.allowed) return std::nullopt;
    effort.spent += estimate;
    Region::Values values = fixed_;
    try {
      inputs.fill(index, values);
      if (!derive_sources(values)) continue;
      const std::optional<std::string> difference = contrast_.difference(values);
      // Nudged runs come on top, and a RESIZE gives as much from a small input as from a large one.
      cost = std::max(estimate * contrast_.work().runs / 2, cost_of_computing * contrast_.work().elements);
      effort.spent += std::max(cost - estimate, 0.0);
      if (difference) return Finding{kind, *difference, std::move(values)};
    } catch (const ModelError&) {
      if (is_resized && !has_tried) throw;
      // Such as an integer division by one of the zeros.
      continue;
    }
    has_tried = true;
    ++effort.inputs[std::string(kind)];
  }
  has_tried_all_values_ = has_tried && all_values_ > 0;
  return std::nullopt;
}

std::optional<Finding> Search::at_small_sizes(Effort& effort, std::string_view first) {
  try {
    return run(small_slots(), effort, first);
  } catch (const ModelError&) {
    return at_real_sizes(effort, first);
  }
}

std::optional<Finding> Search::at_real_sizes(Effort& effort, std::string_view first) {
  return run(slots_, effort, first);
}

}  // namespace tflpipe::hunt
