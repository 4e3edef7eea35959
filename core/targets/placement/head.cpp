#include "targets/placement/head.h"

#include <unordered_map>

#include "targets/placement/operands.h"
#include "targets/placement/solve.h"

namespace tflpipe::placement {
namespace {

/// What nothing refers to lives at this step, so all such tensors stack on one another.
constexpr int never = -1;
/// Graphs that run one another can spell out to any length. No runtime gets that far, so the rest is cut off.
constexpr int max_depth = 64;
constexpr int max_steps = 1 << 22;

struct GraphLives {
  std::vector<Op> ops;
  /// By tensor id, and by index into `ops`.
  std::vector<Lifetime> of_tensors;
  std::vector<Lifetime> of_ops;
};

class Timeline {
 public:
  explicit Timeline(const Model& model) : model_(model) {
    for (const Graph graph : model.graphs()) {
      graphs_[graph.id()] = {graph.ops(), std::vector(graph.tensor_id_limit(), Lifetime{never, never}),
                             std::vector(graph.op_count(), Lifetime{never, never})};
    }
    walk(model.main(), 0);
  }

  const GraphLives& lives(Graph graph) const { return graphs_.at(graph.id()); }
  int step_count() const { return step_ + 1; }

 private:
  void touch(Lifetime& lifetime) const { lifetime = {lifetime.first == never ? step_ : lifetime.first, step_}; }

  void walk(Graph graph, int depth) {
    GraphLives& lives = graphs_.at(graph.id());
    for (const Tensor input : graph.inputs()) touch(lives.of_tensors[input.id()]);
    for (std::size_t index = 0; index < lives.ops.size(); ++index) {
      const Op op = lives.ops[index];
      const auto touch_results = [&] {
        touch(lives.of_ops[index]);
        for (int i = 0; i < op.output_count(); ++i) {
          if (op.output(i)) touch(lives.of_tensors[op.output(i).id()]);
        }
      };
      ++step_;
      touch_results();
      if (op.is(OpCode::If)) enter(op, {attr::then_subgraph, attr::else_subgraph}, depth);
      if (op.is(OpCode::While)) enter(op, {attr::cond_subgraph, attr::body_subgraph}, depth);
      if (op.is(OpCode::CallOnce)) enter(op, {attr::init_subgraph}, depth);
      touch_results();
      for (int i = 0; i < op.input_count(); ++i) {
        if (op.input(i)) lives.of_tensors[op.input(i).id()].last = step_;
      }
    }
    for (const Tensor output : graph.outputs()) touch(lives.of_tensors[output.id()]);
  }

  void enter(Op op, std::initializer_list<Attr<int>> keys, int depth) {
    for (const Attr<int> key : keys) {
      const Graph graph = model_.graph(op.get(key));
      if (!graph || depth >= max_depth || step_ >= max_steps) continue;
      ++step_;
      walk(graph, depth + 1);
    }
  }

  const Model& model_;
  std::unordered_map<int, GraphLives> graphs_;
  int step_ = 0;
};

}  // namespace

Head describe_head(const Model& model, Kernels kernels) {
  std::unordered_map<Tensor, std::int64_t> plan;
  for (const auto& [tensor, offset] : model.memory_plan()) {
    if (offset >= 0) plan[tensor] = offset;
  }

  const Timeline timeline(model);
  Head head;
  for (const Graph graph : model.graphs()) {
    const GraphLives& lives = timeline.lives(graph);
    for (const Tensor tensor : graph.tensors()) {
      const auto planned = plan.find(tensor);
      if (tensor.is_variable() ? planned == plan.end() : tensor.is_constant()) continue;
      if (runtime_bytes(tensor) == 0 || tensor.producer().is(OpCode::VarHandle)) continue;
      head.buffers.push_back({round_up(runtime_bytes(tensor), arena_alignment), lives.of_tensors[tensor.id()]});
      head.tensors.push_back(tensor);
      head.planned_offsets.push_back(planned == plan.end() ? unplaced : planned->second);
    }
  }

  head.op_at_step.resize(timeline.step_count());
  for (const Graph graph : model.graphs()) {
    const GraphLives& lives = timeline.lives(graph);
    const bool is_main = graph == model.main();
    for (std::size_t index = 0; index < lives.ops.size(); ++index) {
      const Lifetime lifetime = lives.of_ops[index];
      for (const std::int64_t size : kernel_needs(lives.ops[index], kernels).scratch) {
        head.buffers.push_back({round_up(size, arena_alignment), lifetime});
      }
      for (int step = lifetime.first; is_main && step <= lifetime.last; ++step)
        head.op_at_step[step] = lives.ops[index];
    }
  }
  return head;
}

}  // namespace tflpipe::placement
