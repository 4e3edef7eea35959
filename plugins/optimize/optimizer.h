#pragma once

#include <cstdint>
#include <vector>

#include "rule.h"
#include "tflpipe/pass.h"

namespace tflpipe::optimize {

/// What one pass does. Every pass also removes dead code.
struct RuleSet {
  Rules rules{};
  bool merges_duplicates = false;
  bool chooses_layout = false;
  bool inlines_branches = false;
  /// Whether results may change, so that rules which round need no guard.
  bool is_lossy = false;
};

/// The names and summaries of all that a rule set does, for the pass's help and its `disable` option.
std::vector<Rewrite> list_rewrites(const RuleSet& rule_set);

/// Applies the rule set in every graph until nothing changes.
void optimize_model(const RuleSet& rule_set, std::int64_t max_growth, const Runtimes& runtimes, PassContext& context);

}  // namespace tflpipe::optimize
