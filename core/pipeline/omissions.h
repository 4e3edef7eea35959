#pragma once

// A rewrite may always decline. So a pass that hands the driver a choice of rewrites, and keeps the values and the
// interface, promises no particular change, and can be run again without those that could not be checked. Any other
// pass is itself the change that the user asked for.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pipeline/step_state.h"
#include "verify/evidence.h"
#include "verify/model_change.h"

namespace tflpipe {

bool can_do_without_changes(const detail::StepState& state);

/// What one step leaves out. It starts with nothing, and grows as little as it can until the step has no gaps.
class Omissions {
 public:
  /// Leaves out more, after a run of the pass that had `gaps`. False if only the whole step is left.
  bool widen(const std::vector<Gap>& gaps, const detail::StepState& state, const ModelChange& change);

  std::set<Firings::Site> sites() const;
  /// Rewrites that the pass does without the driver, which can only be switched off everywhere.
  std::set<std::string, std::less<>> rewrites() const;
  /// The entries of the report's `left_out`.
  Value::List report(const std::string& pass) const;
  /// The same in one line; none if nothing was left out.
  std::vector<std::string> warnings(const std::string& pass) const;

 private:
  struct Omission {
    std::string rewrite;
    std::string op;
    std::string reason;
  };

  std::vector<Omission> all() const;
  bool withhold_firings(const std::vector<Gap>& gaps, const Firings& firings, const ModelChange& change);
  bool withhold_rewrites(const std::vector<Gap>& gaps, const detail::StepState& state);

  std::map<Firings::Site, Omission> sites_;
  std::vector<Omission> rewrites_;
  std::set<std::string> rewrites_tried_;
  /// While the last of `rewrites_` is on trial: how many gaps there were with it.
  std::size_t gaps_before_trial_ = 0;
  std::optional<Omission> whole_step_;
  int runs_ = 0;
};

}  // namespace tflpipe
