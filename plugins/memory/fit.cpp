#include "fit.h"

#include <algorithm>
#include <map>

#include "plan.h"
#include "tiling/emit.h"
#include "tiling/search.h"
#include "tiling/vary.h"

#include "support/cancellation.h"

namespace tflpipe::memory {
namespace {

using Stages = std::vector<Stage>;

/// In operators built and planned, of which some 50,000 take a second. Each trial counts as `trial_effort` more.
constexpr std::int64_t effort_on_proposals = 40'000;
constexpr std::int64_t effort_on_variations = 120'000;
constexpr std::int64_t trial_effort = 100;
/// What varying a tiling and estimating it costs, on the same scale.
constexpr std::int64_t variation_effort = 15;
/// An estimate may be this much too high: a constant that tiles share, or a view that frees some rows.
constexpr double estimate_slack = 0.005;
/// How much worse than the best a tiling may be and still be varied further. One stage's gain often shows only once
/// another has changed too.
constexpr double detour = 0.015;

class Trials {
 public:
  Trials(const Model& model, const Network& network, const Goal& goal)
      : model_(model), network_(network), goal_(goal), untiled_(placement::predict_arena(model, goal.board.kernels)) {
    best_ram_ = rams_[{}] = goal.board.ram_for(untiled_);
  }

  const Stages& best() const { return best_; }
  bool is_goal_met() const { return goal_.ram && best_ram_ <= *goal_.ram; }

  /// Tries those that promise the goal, or without one a smaller arena, in the order given.
  void try_proposals(const std::vector<Tiling>& tilings, std::optional<std::int64_t> ram) {
    effort_ = effort_on_proposals;
    for (const Tiling& tiling : tilings) {
      if (effort_ <= 0 || is_goal_met()) return;
      if (promise_of(tiling.cost) <= ram.value_or(best_ram_)) try_directions(tiling.stages);
    }
  }

  /// Stops early once the best is as small as `most_promising` was said to be.
  void try_variations(const Cost& most_promising) {
    std::minstd_rand random;
    Stages current = best_;
    const auto good_enough = static_cast<std::int64_t>(promise_of(most_promising) * (1 + detour));
    for (effort_ = effort_on_variations; effort_ > 0 && best_ram_ > good_enough && !is_goal_met();) {
      effort_ -= variation_effort;
      Stages next = vary(network_, current, random);
      const std::optional<Cost> cost = estimate(network_, next);
      if (!cost || cost->extra_macs > goal_.max_extra_macs || promise_of(*cost) > best_ram_) continue;
      if (ram_of(next) <= best_ram_ * (1 + detour)) current = std::move(next);
    }
  }

 private:
  std::int64_t promise_of(const Cost& cost) const {
    return static_cast<std::int64_t>(goal_.board.ram_for({.total = untiled_.tail + cost.bytes()}) *
                                     (1 - estimate_slack));
  }

  /// A stage leaves its output at the other end of the arena from its input, so neighbours tend to run opposite ways.
  void try_directions(Stages stages) {
    std::int64_t ram = ram_of(stages);
    for (std::size_t index = 0; index < 2 * stages.size() && !is_goal_met(); ++index) {
      // Each stage alone, then each with every second one after it.
      Stages next = stages;
      const std::size_t step = index < stages.size() ? stages.size() : 2;
      for (std::size_t at = index % stages.size(); at < next.size(); at += step) next[at].is_reversed ^= true;
      const std::optional<Cost> cost = estimate(network_, next);
      if (!cost || cost->extra_macs > goal_.max_extra_macs || ram_of(next) >= ram) continue;
      ram = ram_of(next);
      stages = std::move(next);
    }
  }

  std::int64_t ram_of(const Stages& stages) {
    const auto [entry, is_new] = rams_.try_emplace(stages);
    std::int64_t& ram = entry->second;
    if (!is_new) return ram;
    stop_if_cancelled();
    Model trial = model_;
    tile_stages(trial, network_, stages);
    place_tensors(trial, network_.rules, Effort::Quick);
    effort_ -= trial_effort + trial.main().op_count();
    ram = goal_.board.ram_for(placement::predict_arena(trial, goal_.board.kernels));
    if (ram < best_ram_) std::tie(best_, best_ram_) = std::pair(stages, ram);
    return ram;
  }

  const Model& model_;
  const Network& network_;
  const Goal& goal_;
  placement::Arena untiled_;
  std::map<Stages, std::int64_t> rams_;
  Stages best_;
  std::int64_t best_ram_ = 0;
  std::int64_t effort_ = 0;
};

}  // namespace

std::vector<Stage> choose_stages(const Model& model, const Network& network, const Goal& goal) {
  const std::vector<Tiling> smallest_first = propose_tilings(network, goal.max_extra_macs);
  if (smallest_first.empty()) return {};
  if (goal.ram) {
    std::vector<Tiling> cheapest_first = smallest_first;
    std::ranges::stable_sort(cheapest_first, {}, [](const Tiling& tiling) {
      return std::pair(tiling.cost.extra_macs, tiling.cost.extra_tail);
    });
    Trials trials(model, network, goal);
    trials.try_proposals(cheapest_first, goal.ram);
    if (trials.is_goal_met()) return trials.best();
  }
  // Afresh, so that whatever `min` reaches is also reached when it is asked for.
  Trials trials(model, network, goal);
  trials.try_proposals(smallest_first, std::nullopt);
  trials.try_variations(smallest_first.front().cost);
  return trials.best();
}

}  // namespace tflpipe::memory
