#include "verify/hunt/steering.h"

#include <algorithm>
#include <numeric>

#include "tflpipe/facts.h"

namespace tflpipe::hunt {
namespace {

/// Each takes a run of the approach. Those nearest to the region are kept.
constexpr std::size_t most_routes = 2;

bool is_sum(Op op) { return op.is(OpCode::Add) || op.is(OpCode::Sub); }

/// Null unless exactly one operand of `ops` is that tensor.
Op only_reader(Tensor tensor, std::span<const Op> ops) {
  Op reader;
  for (const auto& [op, index] : tensor.uses()) {
    if (std::ranges::count(ops, op) == 0) continue;
    if (reader) return {};
    reader = op;
  }
  return reader;
}

std::vector<Op> way_to_last_sum(Tensor tensor, std::span<const Op> ops, const Region& region) {
  std::vector<Op> way;
  while (tensor.dtype() == DType::Float32 && std::ranges::count(region.data, tensor) == 0) {
    const Op op = only_reader(tensor, ops);
    if (!op || op.output_count() != 1) break;
    if (is_sum(op) ? op.output().shape() != tensor.shape() : !has_trait(op, Trait::MovesData)) break;
    way.push_back(op);
    tensor = op.output();
  }
  while (!way.empty() && !is_sum(way.back())) way.pop_back();
  return way;
}

double width_of(const Slot& slot) { return hull(slot.bounds).high - hull(slot.bounds).low; }

}  // namespace

Steering::Steering(const Approach& approach, const Region& region, std::span<const Slot> slots) : ops_(approach.ops) {
  for (const Slot& slot : slots) {
    std::vector<Op> way = way_to_last_sum(slot.tensor, ops_, region);
    if (way.empty()) continue;
    const auto rival = std::ranges::find(routes_, way.back(), [](const Route& route) { return route.ops.back(); });
    if (rival == routes_.end()) routes_.push_back({slot, std::move(way)});
    else if (width_of(slot) > width_of(rival->slot)) *rival = {slot, std::move(way)};
  }
  std::ranges::sort(routes_, {}, [&](const Route& route) { return std::ranges::find(ops_, route.ops.back()); });
  if (routes_.size() > most_routes) routes_.erase(routes_.begin(), routes_.end() - most_routes);
}

void Steering::apply(Region::Values& values, const OpRunner& run) const {
  for (const Route& route : routes_) steer(route, values, run);
}

void Steering::steer(const Route& route, Region::Values& values, const OpRunner& run) const {
  Array& chosen = values.at(route.slot.tensor);
  std::vector<double> numbers(chosen.size());
  const Array nothing = array_of(numbers, route.slot.tensor.type(), chosen.shape());
  Region::Values others = values;
  others[route.slot.tensor] = nothing;
  run_ops(std::span(ops_.begin(), std::ranges::find(ops_, route.ops.back()) + 1), others, run);

  // Where each element ends up: its number from 1 on is moved along, and so are zeros, to tell it from other data.
  std::iota(numbers.begin(), numbers.end(), 1);
  std::array moved{array_of(numbers, route.slot.tensor.type(), chosen.shape()), nothing};
  double sign = 1;
  for (Tensor from = route.slot.tensor; const Op op : route.ops) {
    if (op.is(OpCode::Sub) && op.input(1) == from) sign = -sign;
    for (Array& array : is_sum(op) ? std::span<Array>() : moved) {
      Region::Values own = others;
      own[from] = array;
      own.erase(op.output());
      run_ops(std::span(&op, 1), own, run);
      array = own.at(op.output());
    }
    from = op.output();
  }
  const Array& rest = others.at(route.ops.back().output());
  if (rest.shape() != moved[0].shape()) return;

  const std::vector<float> wanted = chosen.to_floats();
  const std::span<float> steered = chosen.mutable_view<float>();
  for (std::size_t index = 0; index < rest.size(); ++index) {
    const double number = moved[0].view<float>()[index] - moved[1].view<float>()[index];
    const float other_terms = rest.view<float>()[index];
    if (!std::isfinite(number + other_terms) || number < 1 || number > static_cast<double>(wanted.size())) continue;
    const std::size_t element = static_cast<std::size_t>(number) - 1;
    const Interval& bound = route.slot.bounds[element % route.slot.bounds.size()];
    // One at the end of its range was meant to be as far out as it can.
    const float value = wanted[element];
    if (value != 0 && (value <= static_cast<float>(bound.low) || value >= static_cast<float>(bound.high))) continue;
    steered[element] = static_cast<float>(bound.clamp(sign * (value - other_terms)));
  }
}

}  // namespace tflpipe::hunt
