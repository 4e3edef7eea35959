#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "tflpipe/kernel.h"

namespace tflpipe::eval {

/// The output shapes that followed from the input shapes of an operator's last call.
struct ShapeMemo {
  std::vector<Shape> inputs;
  std::optional<std::vector<Shape>> outputs;
  /// See `work_of`.
  double work = 0;
};

/// An operator with its constants read and its kernel ready. Any number of threads may use it at once.
class PreparedOp {
 public:
  /// Throws NoKernelError if the operator has no kernel.
  explicit PreparedOp(Op op);

  /// One entry for each input; false unless it is a constant.
  const std::vector<Array>& constants() const { return constants_; }
  /// Leaves the results in `outputs`. New values of the operator's state follow them, one entry for each input.
  void run(std::span<const Array> inputs, ShapeMemo& memo, std::vector<Array>& outputs) const;
  /// For an operator whose inputs are the same in every call: runs it only once.
  const std::vector<Array>& run_once(std::span<const Array> inputs) const;

 private:
  void infer_shapes(std::span<const Array> inputs, ShapeMemo& memo) const;
  bool shapes_ignore_values(std::span<const Shape> shapes) const;

  Op op_;
  std::vector<Array> constants_;
  std::vector<DType> output_types_;
  const ShapeRule* shape_rule_ = nullptr;
  bool updates_state_ = false;
  Kernel kernel_;
  mutable std::mutex mutex_;
  mutable std::vector<Array> only_results_;
};

/// The prepared operators of one model, which an evaluator shares with its forks.
class PreparedOps {
 public:
  const PreparedOp& operator[](Op op);

 private:
  std::mutex mutex_;
  std::map<std::pair<int, int>, std::unique_ptr<PreparedOp>> by_graph_and_id_;
};

/// Throws ModelError if such a tensor is past the evaluator's limit.
void check_tensor_size(DType dtype, const Shape& shape);
/// The same for the work of one operator.
void check_work(double work);

}  // namespace tflpipe::eval
