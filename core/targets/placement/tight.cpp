#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <random>

#include "targets/placement/blocks.h"
#include "targets/placement/solve.h"

#include "support/cancellation.h"

namespace tflpipe::placement {
namespace {

/// Beyond this the lists of conflicts would take gigabytes, and the greedy placement has to do.
constexpr std::int64_t max_pairs = 5'000'000;
constexpr int max_targets = 4;

/// A recipe for placing blocks, and what came of it.
struct Attempt {
  std::vector<int> order;
  /// Whether a block goes to the nearer end of the arena, rather than as low as it can.
  bool uses_both_ends = false;
  Placement placement{};
  /// The sum of what sticks out above the target. Unlike the size, it falls with each partial success.
  std::int64_t excess = std::numeric_limits<std::int64_t>::max();
};

class Packer {
 public:
  explicit Packer(const Blocks& blocks) : blocks_(blocks.blocks), lower_bound_(blocks.lower_bound) {}

  /// Offsets of the blocks. The first target is the lower bound; if that is missed, bisection looks for the nearest.
  Placement pack(std::int64_t effort) {
    std::int64_t missed = lower_bound_;
    for (int round = 0; round < max_targets && best_.size > missed; ++round) {
      target_ = round == 0 ? lower_bound_ : missed + ((best_.size - missed) / 2 / grain() * grain());
      effort_ = effort / max_targets;
      Attempt current = best_start();
      while (current.excess > 0 && effort_ > 0) {
        stop_if_cancelled();
        Attempt next = varied(current);
        run(next);
        if (next.excess <= current.excess) current = std::move(next);
      }
      if (current.excess > 0) missed = target_;
      settle(current);
    }
    return best_;
  }

 private:
  /// What all sizes and distances are multiples of. So are all offsets, if the target is.
  std::int64_t grain() const {
    std::int64_t grain = lower_bound_;
    for (const Block& block : blocks_) {
      grain = std::gcd(grain, block.size);
      for (const Conflict& conflict : block.conflicts) grain = std::gcd(grain, std::gcd(conflict.low, conflict.high));
    }
    return grain;
  }

  /// Lets the blocks that were put against the upper end drop.
  void settle(Attempt attempt) {
    std::ranges::stable_sort(attempt.order, {}, [&](int block) { return attempt.placement.offsets[block]; });
    attempt.uses_both_ends = false;
    run(attempt);
  }

  Attempt best_start() {
    const auto steps = [](const Block& block) { return block.lifetime.last - block.lifetime.first + 1.0; };
    const std::function<double(const Block&)> priorities[] = {
        [](const Block& block) { return static_cast<double>(block.size); },
        [](const Block& block) { return -block.lifetime.first; },
        [](const Block& block) { return block.lifetime.last; },
        [&](const Block& block) { return static_cast<double>(block.size) * steps(block); },
        steps,
    };
    Attempt best;
    for (const auto& priority : priorities) {
      std::vector<int> order(blocks_.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](int block) { return std::pair(-priority(blocks_[block]), block); });
      for (const bool uses_both_ends : {false, true}) {
        Attempt attempt{order, uses_both_ends};
        run(attempt);
        if (attempt.excess < best.excess) best = std::move(attempt);
        if (best.excess == 0) return best;
      }
    }
    return best;
  }

  /// Moves a block that sticks out, or one of those around it, to just before a block that it conflicts with.
  Attempt varied(const Attempt& attempt) {
    std::vector<int> too_high;
    for (const int block : attempt.order) {
      if (attempt.placement.offsets[block] + blocks_[block].size > target_) too_high.push_back(block);
    }
    Attempt next{attempt.order, attempt.uses_both_ends != (random_() % 16 == 0)};
    int block = too_high[random_() % too_high.size()];
    do {
      while (random_() % 2 == 0) block = random_neighbour(block);
      const int anchor = random_() % 8 == 0 ? next.order.front() : random_neighbour(block);
      if (anchor == block) continue;
      std::erase(next.order, block);
      next.order.insert(std::ranges::find(next.order, anchor), block);
    } while (random_() % 2 == 0);
    return next;
  }

  int random_neighbour(int block) {
    const std::vector<Conflict>& conflicts = blocks_[block].conflicts;
    return conflicts.empty() ? block : conflicts[random_() % conflicts.size()].other;
  }

  void run(Attempt& attempt) {
    auto& [offsets, size] = attempt.placement;
    offsets.assign(blocks_.size(), unplaced);
    size = attempt.excess = 0;
    for (const int index : attempt.order) {
      const Block& block = blocks_[index];
      forbidden_.clear();
      for (const auto& [other, low, high] : block.conflicts) {
        if (offsets[other] != unplaced) forbidden_.emplace_back(offsets[other] + low, offsets[other] + high);
      }
      effort_ -= std::ssize(block.conflicts) + 1;
      offsets[index] = choose_offset(attempt.uses_both_ends ? target_ - block.size : 0);
      size = std::max(size, offsets[index] + block.size);
      attempt.excess += std::max<std::int64_t>(offsets[index] + block.size - target_, 0);
    }
    if (size < best_.size) best_ = attempt.placement;
  }

  /// The allowed offset that is nearest to 0 or, from below, to `ceiling`.
  std::int64_t choose_offset(std::int64_t ceiling) {
    std::ranges::sort(forbidden_);
    std::int64_t lowest = unplaced;
    std::int64_t highest = unplaced;
    std::int64_t gap = 0;
    const auto close_gap = [&](std::int64_t end) {
      if (lowest == unplaced) lowest = gap;
      if (gap <= ceiling) highest = std::min(end, ceiling);
    };
    for (const auto& [low, high] : forbidden_) {
      if (low >= gap) close_gap(low);
      gap = std::max(gap, high);
    }
    close_gap(ceiling);
    return highest != unplaced && ceiling - highest < lowest ? highest : lowest;
  }

  const std::vector<Block>& blocks_;
  std::int64_t lower_bound_;
  std::int64_t target_ = 0;
  std::int64_t effort_ = 0;
  Placement best_{.offsets = {}, .size = std::numeric_limits<std::int64_t>::max()};
  std::vector<std::pair<std::int64_t, std::int64_t>> forbidden_;
  std::minstd_rand random_;
};

/// The sharings at whose steps the arena could not do without. Each of the others would only make blocks more rigid.
std::vector<Sharing> needed_sharings(const Problem& problem, std::int64_t target) {
  const std::vector<std::int64_t> live = live_bytes(problem.buffers);
  std::vector<int> crowded_before(live.size() + 1);
  for (std::size_t step = 0; step < live.size(); ++step) {
    crowded_before[step + 1] = crowded_before[step] + (live[step] > target ? 1 : 0);
  }
  std::vector<Sharing> needed = problem.sharings;
  std::erase_if(needed, [&](const Sharing& sharing) {
    if (sharing.kind == Sharing::Kind::Trails) return false;
    const Lifetime guest = problem.buffers[sharing.guest].lifetime;
    const Lifetime host = problem.buffers[sharing.host].lifetime;
    const int first = std::max({guest.first, host.first, 0});
    const int last = sharing.kind == Sharing::Kind::Inside ? guest.last : host.last;
    return last < first || crowded_before[last + 1] == crowded_before[first];
  });
  return needed;
}

}  // namespace

Placement place_tightly(const Problem& problem, std::int64_t effort) {
  Placement best = place_greedily(problem.buffers);
  const std::optional<Contemporaries> contemporaries = find_contemporaries(problem.buffers, max_pairs);
  if (!contemporaries) return best;

  const auto try_blocks = [&](const Blocks& blocks) {
    if (blocks.lower_bound >= best.size) return;
    const Placement packed = Packer(blocks).pack(effort / 2);
    if (packed.size >= best.size) return;
    best.size = packed.size;
    for (std::size_t buffer = 0; buffer < blocks.positions.size(); ++buffer) {
      best.offsets[buffer] = packed.offsets[blocks.positions[buffer].block] + blocks.positions[buffer].offset;
    }
  };
  const Blocks all = weld(problem.buffers, problem.sharings, *contemporaries);
  const std::vector<Sharing> needed = needed_sharings(problem, all.lower_bound);
  if (needed.size() < problem.sharings.size()) try_blocks(weld(problem.buffers, needed, *contemporaries));
  try_blocks(all);
  if (!needed.empty() && best.size > all.lower_bound) try_blocks(weld(problem.buffers, {}, *contemporaries));
  return best;
}

}  // namespace tflpipe::placement
