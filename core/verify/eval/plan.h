#pragma once

#include <vector>

#include "verify/eval/prepared_op.h"

namespace tflpipe::eval {

/// Where the value of an operand is found while a graph runs.
struct Operand {
  enum class Kind : std::uint8_t { Absent, Constant, Variable, Computed };

  explicit Operand(Tensor tensor);

  Tensor tensor;
  Kind kind = Kind::Absent;
  DType dtype = DType::Float32;
  /// Nothing reads the value after this: an input may be moved from, and a result dropped.
  bool is_last = false;
};

/// One operator, with what an evaluator remembers of it between calls.
struct Step {
  explicit Step(Op op);

  Op op;
  OpCode code;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  /// It only brings constants into another form, so its results are kept.
  bool unpacks_weights = false;
  const PreparedOp* prepared = nullptr;
  ShapeMemo shapes;
};

/// A graph's operators in their order, and the end of each value's life.
struct Plan {
  explicit Plan(Graph graph);

  std::vector<Operand> inputs;
  std::vector<Step> steps;
  std::vector<Operand> outputs;
  int tensor_id_limit;
};

}  // namespace tflpipe::eval
