#pragma once

#include <vector>

#include "editor.h"

namespace tflpipe::optimize {

/// When a rule may be offered an operator.
enum RuleFlags : unsigned {
  /// It changes float rounding, so it is not offered what the RoundingGuard protects.
  Rounds = 1U << 0U,
  /// It waits until the other rules and the layout have settled, since its result would hide their patterns.
  Late = 1U << 1U,
  /// It reads no shapes, so it is also offered operators whose shapes cannot be inferred.
  AnyShape = 1U << 2U,
};

/// A rewrite and the conditions that the optimiser checks for it. No rule is offered an operator with effects.
struct Rule {
  const char* name;
  const char* summary;
  /// The operators that it is offered; all, if this is empty.
  std::vector<OpCode> roots;
  Outcome (*apply)(Op, Editor&);
  unsigned flags = 0;
};

using Rules = std::vector<Rule>;

// One function for each file of rules/.
Rules activation_rules();
Rules approximation_rules();
Rules arithmetic_rules();
Rules batching_rules();
Rules builtin_rules();
Rules centering_rules();
Rules channel_order_rules();
Rules concatenation_rules();
Rules constant_rules();
Rules conversion_rules();
Rules matrix_rules();
Rules no_op_rules();
Rules padding_rules();
Rules scaling_rules();
Rules slice_rules();
Rules view_rules();

}  // namespace tflpipe::optimize
