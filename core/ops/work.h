#pragma once

#include <span>

#include "tflpipe/graph.h"

namespace tflpipe {

/// An operator with its stored shapes, or with those of one call.
struct SizedOp {
  /// Null if it is absent.
  const Shape* input(int index) const;
  const Shape* output() const;

  Op op;
  std::span<const Shape> inputs{};
  std::span<const Shape> outputs{};
};

/// Every weight meets every position of the output, or of the input.
double macs_by_output(const SizedOp& call);
double macs_by_input(const SizedOp& call);
double matrix_product_macs(const SizedOp& call);
/// Each step multiplies by each of the weight matrices once.
double recurrent_macs(const SizedOp& call);

/// What running an operator on tensors of these shapes costs, in multiply-accumulates or what takes about as long.
double work_of(Op op, std::span<const Shape> inputs, std::span<const Shape> outputs);

}  // namespace tflpipe
