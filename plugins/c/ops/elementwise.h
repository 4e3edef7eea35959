#pragma once

// Nodes that compute each element of their output from the elements at its index, after broadcasting.

#include "kernels/fixed_point.h"
#include "ops/resolved/elementwise.h"
#include "places.h"

namespace tflpipe::c {

/// The C for one element. Nodes whose formulas differ only in their `numbers` share a routine.
struct Formula {
  /// A C expression for a number that is the node's own.
  std::string number(std::int64_t value);
  /// The initialiser of a `tp_scale` of kernels/arithmetic.h.
  std::string scale(Multiplier multiplier, bool may_halve = false);
  /// Defines `k`, a `tp_arithmetic` with these `fields` and those for `output`.
  void declare(const std::string& fields, const ResolvedOutput& output);

  /// Of kernels/.
  std::string file = "base.h";
  /// An expression in which `{0}`, `{1}` and `{2}` stand for the inputs' elements.
  std::string element{};
  /// The same for Helium, on vectors of four int32; it may be empty.
  std::string lanes{};
  std::string declarations{};
  std::vector<std::int64_t> numbers{};
  /// A constant that the expressions know as `table`.
  Array table{};
};

/// `function(&k, ...)` of kernels/arithmetic.h on so many inputs, and its form for Helium.
Formula arithmetic_formula(std::string_view function, int inputs);
/// Such a function of one input, whose steps it takes to the output's with one factor.
Formula rescaling_formula(std::string_view function, std::int32_t input_zero_point, Multiplier multiplier,
                          const ResolvedOutput& output);

/// Reads each of the operator's inputs.
Node elementwise_node(Op op, const Formula& formula);

/// Makes the call fail, as the runtimes' does, if `condition` holds for an element `x` of an input of the node.
void fail_where(Node& node, Tensor input, const std::string& condition);

}  // namespace tflpipe::c
