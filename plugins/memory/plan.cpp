#include "plan.h"

#include <algorithm>
#include <map>

#include "sharing.h"
#include "targets/placement/arena.h"
#include "targets/placement/operands.h"
#include "targets/placement/solve.h"
#include "targets/placement/validate.h"
#include "tflpipe/error.h"
#include "transform/schedule.h"

namespace tflpipe::memory {
namespace {

using placement::arena_alignment;
using placement::round_up;

/// For `place_tightly`, where each of many tilings is placed.
constexpr std::int64_t quick_effort = 60'000;

/// A plan cannot place scratch buffers. The runtime finds room for an operator's if there is one hole for them all.
std::vector<placement::Buffer> with_scratch_joined(const placement::Head& head) {
  std::vector<placement::Buffer> buffers(head.buffers.begin(), head.buffers.begin() + std::ssize(head.tensors));
  std::map<std::pair<int, int>, std::int64_t> scratch;
  for (const auto& [size, lifetime] : std::span(head.buffers).subspan(head.tensors.size())) {
    scratch[{lifetime.first, lifetime.last}] += size;
  }
  for (const auto& [steps, size] : scratch) buffers.push_back({size, {steps.first, steps.second}});
  return buffers;
}

bool keeps_its_turn(Op op) {
  return op.has_effects() ||
         std::ranges::any_of(op.inputs(), [](Tensor input) { return input && input.is_variable(); });
}

/// Values are numbered by tensor id, and tasks by the operator's place in `ops`.
placement::Workload workload_of(Graph graph, const std::vector<Op>& ops, const Rules& rules) {
  placement::Workload workload;
  workload.values.resize(graph.tensor_id_limit());
  for (const Tensor tensor : graph.tensors()) {
    if (tensor.is_constant() || tensor.is_variable()) continue;
    workload.values[tensor.id()].size = round_up(placement::runtime_bytes(tensor), arena_alignment);
  }
  for (const Tensor output : graph.outputs()) workload.values[output.id()].is_result = true;

  std::vector<int> task_of(graph.op_id_limit());
  std::vector<int> last_reader(graph.tensor_id_limit(), -1);
  int last_effect = -1;
  for (const Op op : ops) {
    const int index = task_of[op.id()] = static_cast<int>(workload.tasks.size());
    placement::Task& task = workload.tasks.emplace_back();
    for (const Tensor input : op.inputs()) {
      if (!input || input.is_constant() || std::exchange(last_reader[input.id()], index) == index) continue;
      task.reads.push_back(input.id());
      if (input.producer()) task.after.push_back(task_of[input.producer().id()]);
      if (rules.in_place && !input.is_variable() && can_overwrite(op, input)) task.overwrites.push_back(input.id());
    }
    for (const Tensor output : op.outputs()) {
      if (output) task.writes.push_back(output.id());
    }
    for (const std::int64_t size : kernel_needs(op, rules.kernels).scratch)
      task.scratch += round_up(size, arena_alignment);
    if (keeps_its_turn(op)) {
      if (last_effect >= 0) task.after.push_back(last_effect);
      last_effect = index;
    }
  }
  return workload;
}

std::int64_t planned_head(Model model, const std::vector<Op>& order, const Rules& rules) {
  std::vector<Op> own_order;
  own_order.reserve(order.size());
  for (const Op op : order) own_order.push_back(model.counterpart(op));
  model.main().set_order(own_order);
  place_tensors(model, rules);
  return placement::arena_head_bytes(model, rules.kernels);
}

}  // namespace

void place_tensors(Model& model, const Rules& rules, Effort effort) {
  if (!model.memory_plan().empty()) model.set_memory_plan({});
  const placement::Head head = placement::describe_head(model, rules.kernels);
  const placement::Problem problem{with_scratch_joined(head), find_sharings(model.main(), head, rules)};
  placement::Placement tight = placement::place_tightly(problem, quick_effort);
  if (effort == Effort::Full) {
    placement::Placement tighter = placement::place_tightly(problem);
    if (tighter.size < tight.size) tight = std::move(tighter);
  }
  if (tight.size > largest_plan.bytes) return;
  if (placement::find_collision(problem, tight)) throw Error("the memory planner gave two tensors the same bytes");

  std::vector<ArenaOffset> plan;
  for (std::size_t buffer = 0; buffer < head.tensors.size(); ++buffer) {
    if (head.tensors[buffer].graph() != model.main()) continue;
    plan.push_back({head.tensors[buffer], static_cast<std::int32_t>(tight.offsets[buffer])});
  }
  const std::int64_t unplanned = placement::arena_head_bytes(model, rules.kernels);
  model.set_memory_plan(plan);
  const std::int64_t planned = placement::arena_head_bytes(model, rules.kernels);
  if (planned > largest_plan.bytes || planned >= unplanned) model.set_memory_plan({});
}

bool reorder_operators(Model& model, const Rules& rules) {
  const std::vector<Op> ops = model.main().ops();
  std::vector<Op> order;
  for (const int task : placement::schedule(workload_of(model.main(), ops, rules))) order.push_back(ops[task]);
  // The schedule counts live bytes only. Views and gaps can still make the old order the better one.
  if (order == ops || planned_head(model, order, rules) >= planned_head(model, ops, rules)) return false;
  model.main().set_order(order);
  return true;
}

}  // namespace tflpipe::memory
