#include "net.h"

#include <fmt/core.h>

#include <algorithm>

#include "targets/placement/solve.h"
#include "targets/placement/validate.h"
#include "tflpipe/error.h"

namespace tflpipe::mace {
namespace {

bool is_result(Reference reference) { return reference.kind == Reference::Kind::Operator; }

/// Whether the kernel has read each element of an input of its result's size before it writes that element.
bool works_in_place(const Operator& op) {
  return op.kernel.type == "Reshape" || op.kernel.type == "Activation" || op.kernel.type == "Eltwise";
}

}  // namespace

std::uint32_t Reference::packed() const {
  constexpr std::uint32_t input_tag = 0xfffe;
  constexpr std::uint32_t constant_tag = 0xffff;
  const auto number = static_cast<std::uint32_t>(index);
  const std::uint32_t limit = kind == Kind::Operator ? input_tag : 0x10000;
  if (number >= limit) {
    throw ModelError(fmt::format("MACE Micro holds at most {} {}", limit,
                                 kind == Kind::Operator ? "operators" : "constants or inputs"));
  }
  if (kind == Kind::Operator) return number << 16;
  return ((kind == Kind::Input ? input_tag : constant_tag) << 16) | number;
}

const Shape& Net::shape_of(Reference reference) const {
  if (reference.kind == Reference::Kind::Constant) return constants[reference.index].value.shape();
  return is_result(reference) ? operators[reference.index].shape : inputs[reference.index].shape;
}

const std::string& Net::name_of(Reference reference) const {
  if (reference.kind == Reference::Kind::Constant) return constants[reference.index].name;
  return is_result(reference) ? operators[reference.index].name : inputs[reference.index].name;
}

std::vector<int> Net::input_readers() const {
  std::vector<int> readers;
  for (int position = 0; position < std::ssize(operators); ++position) {
    if (std::ranges::count(operators[position].inputs, Reference::Kind::Input, &Reference::kind) > 0)
      readers.push_back(position);
  }
  return readers;
}

std::int64_t Net::scratch_bytes() const {
  constexpr std::int64_t margin = 64;
  return std::ranges::max_element(operators, {}, &Operator::scratch_bytes)->scratch_bytes + margin;
}

void plan_arena(Net& net) {
  const int count = static_cast<int>(net.operators.size());
  placement::Problem problem;
  for (int step = 0; step < count; ++step) {
    problem.buffers.push_back({net.operators[step].shape.element_count() * 4, {step, step}});
    for (const Reference input : net.operators[step].inputs) {
      if (is_result(input)) problem.buffers[input.index].lifetime.last = step;
    }
  }
  for (const Port& output : net.outputs) problem.buffers[output.source.index].lifetime.last = count;

  for (int step = 0; step < count; ++step) {
    if (!works_in_place(net.operators[step])) continue;
    for (const Reference input : net.operators[step].inputs) {
      if (!is_result(input)) continue;
      const placement::Buffer& host = problem.buffers[input.index];
      if (host.lifetime.last != step || host.size != problem.buffers[step].size) continue;
      problem.sharings.push_back({.kind = placement::Sharing::Kind::Replaces, .guest = step, .host = input.index});
    }
  }

  const placement::Placement plan = placement::place_tightly(problem);
  if (placement::find_collision(problem, plan)) throw Error("the plan for MACE Micro's arena has an overlap");
  net.arena_bytes = plan.size;
  for (int step = 0; step < count; ++step) net.operators[step].offset = plan.offsets[step];
}

}  // namespace tflpipe::mace
