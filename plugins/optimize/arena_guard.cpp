#include "arena_guard.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "match/operands.h"
#include "targets/placement/head.h"
#include "targets/placement/solve.h"

namespace tflpipe::optimize {
namespace {

/// Over all trials; a few tenths of a second.
constexpr std::int64_t most_placed_buffers = 1'000'000;
constexpr std::size_t most_candidates = 24;

/// The indices of the head's buffers, in the order that the file would give them.
using Order = std::vector<int>;

struct Trial {
  Order order;
  std::int64_t size = 0;
  /// The bytes that lie beyond the limit, which can fall when the size does not yet.
  std::int64_t excess = 0;
  placement::Lifetime crowded{};
};

Trial try_order(Order order, const placement::Head& head, std::int64_t limit) {
  std::vector<placement::Buffer> buffers;
  for (const int index : order) buffers.push_back(head.buffers[index]);
  const placement::Placement placed = placement::place_greedily(buffers);
  Trial trial{std::move(order), placed.size};
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const std::int64_t end = placed.offsets[i] + buffers[i].size;
    trial.excess += std::max<std::int64_t>(end - limit, 0);
    if (end == placed.size) trial.crowded = buffers[i].lifetime;
  }
  return trial;
}

bool can_renumber(Tensor tensor, const Model& model) {
  return tensor.graph() == model.main() && is_pure(tensor.producer()) &&
         std::ssize(tensor.uses()) == tensor.use_count();
}

// The largest tensors near the buffer that sticks out.
std::vector<int> candidates_for(const Trial& trial, const placement::Head& head, const Model& model) {
  constexpr int reach = 24;
  const placement::Lifetime near{trial.crowded.first - reach, trial.crowded.last + reach};
  std::vector<int> candidates;
  for (int index = 0; index < std::ssize(head.tensors); ++index) {
    if (head.buffers[index].lifetime.overlaps(near) && can_renumber(head.tensors[index], model))
      candidates.push_back(index);
  }
  std::ranges::stable_sort(candidates, std::greater(), [&](int index) { return head.buffers[index].size; });
  candidates.resize(std::min(candidates.size(), most_candidates));
  return candidates;
}

// Returns the size that it reaches.
std::int64_t shrink_arena_to(std::int64_t limit, const placement::Head& head, Model& model) {
  Order order(head.buffers.size());
  std::iota(order.begin(), order.end(), 0);
  Trial best = try_order(order, head, limit);
  if (best.size <= limit || std::ranges::max(placement::live_bytes(head.buffers)) > limit) return best.size;

  // The only move is to make a tensor anew, which puts it after the others of its graph.
  const auto past_main = std::ranges::count(head.tensors, model.main(), &Tensor::graph);
  const std::int64_t first_size = best.size;
  std::vector<int> moves;
  std::int64_t trials = most_placed_buffers / std::ssize(order);
  for (bool has_improved = true; has_improved && best.size > limit;) {
    has_improved = false;
    for (const int index : candidates_for(best, head, model)) {
      if (trials-- <= 0) break;
      order = best.order;
      const auto place = std::ranges::find(order, index);
      std::rotate(place, place + 1, order.begin() + past_main);
      Trial trial = try_order(order, head, limit);
      if (trial.excess >= best.excess) continue;
      best = std::move(trial);
      moves.push_back(index);
      has_improved = true;
      break;
    }
  }
  if (best.size >= first_size) return first_size;

  std::vector<Tensor> tensors = head.tensors;
  for (const int index : moves) {
    const Tensor old = std::exchange(tensors[index], renew(tensors[index]));
    tensors[index].set_name(old.name());
    model.main().remove(old);
  }
  return best.size;
}

placement::Head head_of(const Model& model) { return placement::describe_head(model, placement::Kernels::Reference); }

}  // namespace

ArenaGuard::ArenaGuard(const Model& model) : old_buffers_(head_of(model).buffers) {}

void ArenaGuard::hold(PassContext& context) const {
  const placement::Head head = head_of(context.model());
  if (head.buffers.empty() || old_buffers_.empty()) return;
  // No placement is smaller than the bytes that live at once, so the old one need not always be made.
  if (placement::place_greedily(head.buffers).size <= std::ranges::max(placement::live_bytes(old_buffers_))) return;
  const ByteSize before{placement::place_greedily(old_buffers_).size};
  const ByteSize after{shrink_arena_to(before.bytes, head, context.model())};
  if (after.bytes <= before.bytes) return;
  context.note(
      fmt::format("TFLite Micro's planner now takes {} for activations, up from {}; plan-memory places them tightly",
                  to_string(after), to_string(before)));
}

}  // namespace tflpipe::optimize
