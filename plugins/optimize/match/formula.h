#pragma once

// Exporters spell one float formula in many operand orders. These put a private tree of operators into a form that
// does not depend on the order.

#include <vector>

#include "match/operands.h"

namespace tflpipe::optimize {

/// Equal but for the rounding of a constant that was written with seven digits.
bool is_close(double a, double b);

/// A coefficient times some tensors.
struct Product {
  double coefficient = 1;
  std::vector<Tensor> factors{};
};
/// Reads `root` and the MULs, and DIVs by a number, that only it uses.
Product product_at(Op root);

/// Whether `tensor` is this polynomial in `x`, constant term first, by operators that have no other use.
/// A RELU or RELU6 that is fused into the producer of `tensor` is passed over if `ignore_activation` is set.
bool match_polynomial(Tensor tensor, Tensor x, const std::vector<double>& coefficients, bool ignore_activation = false);

/// For the private result of `op(y) + number`, in either order, the operator `op`, if it is of this kind.
Op match_sum(Tensor tensor, OpCode code, float number);

}  // namespace tflpipe::optimize
