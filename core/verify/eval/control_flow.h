#pragma once

#include <functional>
#include <set>

#include "tflpipe/model.h"

namespace tflpipe::eval {

/// Runs the operators that run subgraphs, within the evaluator's limits.
class ControlFlow {
 public:
  using RunGraph = std::function<std::vector<Array>(Graph graph, std::span<const Array> inputs)>;

  static bool runs(OpCode code);
  std::vector<Array> run(Op op, std::span<const Array> inputs, const RunGraph& run_graph);
  /// Adds to what the outermost operator has cost so far.
  void count_work(double work) { work_ += work; }

 private:
  std::vector<Array> call(Graph graph, std::span<const Array> inputs, const RunGraph& run_graph);
  std::vector<Array> loop(Op op, std::span<const Array> inputs, const RunGraph& run_graph);

  /// The ids of the graphs that CALL_ONCE has run.
  std::set<int> initialized_;
  int depth_ = 0;
  int calls_ = 0;
  int iterations_ = 0;
  double work_ = 0;
};

}  // namespace tflpipe::eval
