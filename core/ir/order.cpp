// The order of execution: the list's own order, with whatever an operator waits for pulled in front of it.

#include "ir/storage.h"
#include "tflpipe/error.h"

namespace tflpipe {

using detail::Access;
using detail::GraphData;
using detail::none;
using detail::OpData;

namespace {

// The `index`th operator that `op` waits for, which may be `none`; nothing past the last.
std::optional<int> prerequisite(const GraphData& graph, const OpData& op, int previous_effect, std::size_t index) {
  if (index == 0) return previous_effect;
  if (--index < op.inputs.size()) {
    const int id = op.inputs[index].tensor;
    // A variable may be read before it is written; the chain of effects orders those operators.
    return id == none || graph.tensors[id].variable ? none : graph.tensors[id].producer;
  }
  index -= op.inputs.size();
  if (index >= op.runs_after.size()) return std::nullopt;
  return graph.ops[op.runs_after[index]].alive ? op.runs_after[index] : none;
}

std::vector<Op> sorted_ops(GraphData& graph) {
  std::vector<int> previous_effect(graph.ops.size(), none);
  for (int id = graph.first_op, last = none; id != none; id = graph.ops[id].next) {
    if (!Access::op(&graph, id).has_effects()) continue;
    previous_effect[id] = last;
    last = id;
  }

  enum class Mark : std::uint8_t { New, Waiting, Placed };
  struct Visit {
    int op;
    std::size_t next_prerequisite;
  };
  std::vector<Mark> marks(graph.ops.size(), Mark::New);
  std::vector<Visit> stack;
  std::vector<Op> order;
  order.reserve(graph.op_count);
  const auto enter = [&](int id) {
    if (id == none || marks[id] == Mark::Placed) return;
    if (marks[id] == Mark::Waiting) throw Error(describe(Access::op(&graph, id)) + " depends on its own result");
    marks[id] = Mark::Waiting;
    stack.push_back({id, 0});
  };
  for (int root = graph.first_op; root != none; root = graph.ops[root].next) {
    for (enter(root); !stack.empty();) {
      const int id = stack.back().op;
      if (const auto next = prerequisite(graph, graph.ops[id], previous_effect[id], stack.back().next_prerequisite++)) {
        enter(*next);
        continue;
      }
      marks[id] = Mark::Placed;
      order.push_back(Access::op(&graph, id));
      stack.pop_back();
    }
  }
  return order;
}

}  // namespace

std::vector<Op> Graph::ops() const {
  GraphData& graph = Access::data(*this);
  const std::scoped_lock lock(graph.order.mutex);
  if (graph.order.revision != graph.model->revision) {
    graph.order.ops = sorted_ops(graph);
    graph.order.revision = graph.model->revision;
  }
  return graph.order.ops;
}

}  // namespace tflpipe
