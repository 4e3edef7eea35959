#include "verify/eval/control_flow.h"

#include <fmt/core.h>

#include "tflpipe/error.h"
#include "verify/eval/limits.h"
#include "verify/eval/prepared_op.h"

namespace tflpipe::eval {
namespace {

std::int64_t selector(std::span<const Array> values) {
  if (values.empty() || values[0].size() != 1) throw ModelError("its condition is not one value");
  return values[0].to_ints()[0];
}

// An index out of range selects the last branch.
Graph case_branch(Op op, std::int64_t index) {
  const std::vector<std::int64_t> ids = op.get(attr::branch_subgraph_indices);
  if (ids.empty()) throw ModelError("it has no branch");
  const bool in_range = index >= 0 && index < std::ssize(ids);
  return op.graph().model().graph(static_cast<int>(in_range ? ids[index] : ids.back()));
}

class Nested {
 public:
  explicit Nested(int& depth) : depth_(++depth) {}
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;
  ~Nested() { --depth_; }

 private:
  int& depth_;
};

}  // namespace

bool ControlFlow::runs(OpCode code) {
  switch (code) {
    case OpCode::While:
    case OpCode::StablehloWhile:
    case OpCode::If:
    case OpCode::StablehloCase:
    case OpCode::CallOnce:
    case OpCode::StablehloComposite: return true;
    default: return false;
  }
}

std::vector<Array> ControlFlow::run(Op op, std::span<const Array> inputs, const RunGraph& run_graph) {
  if (depth_ == 0) work_ = calls_ = iterations_ = 0;
  switch (op.code()) {
    case OpCode::If: {
      const Graph branch = op.subgraph(selector(inputs) != 0 ? attr::then_subgraph : attr::else_subgraph);
      return call(branch, inputs.subspan(1), run_graph);
    }
    case OpCode::StablehloCase: {
      const Graph branch = case_branch(op, selector(inputs));
      return call(branch, inputs.subspan(1), run_graph);
    }
    case OpCode::CallOnce:
      if (initialized_.insert(op.get(attr::init_subgraph)).second) {
        call(op.subgraph(attr::init_subgraph), {}, run_graph);
      }
      return {};
    case OpCode::StablehloComposite: return call(op.subgraph(attr::decomposition_subgraph), inputs, run_graph);
    default: return loop(op, inputs, run_graph);
  }
}

std::vector<Array> ControlFlow::call(Graph graph, std::span<const Array> inputs, const RunGraph& run_graph) {
  if (!graph) throw ModelError("it names a subgraph that does not exist");
  if (depth_ == limits::nesting) {
    throw ModelError(fmt::format("subgraphs nest deeper than the evaluator's limit of {}", limits::nesting));
  }
  if (++calls_ > limits::subgraph_calls) {
    throw ModelError(fmt::format("it passed the evaluator's limit of {} subgraph calls", limits::subgraph_calls));
  }
  check_work(work_);
  const Nested nested(depth_);
  return run_graph(graph, inputs);
}

std::vector<Array> ControlFlow::loop(Op op, std::span<const Array> inputs, const RunGraph& run_graph) {
  const Graph condition = op.subgraph(attr::cond_subgraph);
  const Graph body = op.subgraph(attr::body_subgraph);
  std::vector<Array> values(inputs.begin(), inputs.end());
  while (selector(call(condition, values, run_graph)) != 0) {
    if (++iterations_ > limits::loop_iterations) {
      throw ModelError(fmt::format("it passed the evaluator's limit of {} loop iterations", limits::loop_iterations));
    }
    values = call(body, values, run_graph);
  }
  return values;
}

}  // namespace tflpipe::eval
