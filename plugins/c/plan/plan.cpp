#include "plan/plan.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "plan/chain.h"
#include "support/cancellation.h"
#include "targets/placement/solve.h"
#include "targets/placement/validate.h"
#include "tflpipe/error.h"

namespace tflpipe::c {
namespace {

/// The order of calls is a table in flash, a byte a call, and planning takes time in proportion.
constexpr std::int64_t max_calls_of_a_node = 256;
/// Each layer of a chain keeps rows, so a longer one has not paid on any network that was tried.
constexpr int max_chain = 24;
/// A call costs as much as a few dozen elements do, so thin rows go together up to this size.
constexpr std::int64_t thin_band_bytes = 64;

struct Candidate {
  ChainNeeds needs;
  /// The bytes that live during it, with nothing overlapped.
  std::int64_t bytes = 0;

  /// The same with its best trail taken up, if that trail's lead costs `lead_weight` times its size.
  std::int64_t peak(const Dataflow& flow, std::int64_t lead_weight) const {
    std::int64_t saved = 0;
    for (const auto& [output, input, lead] : needs.trails) {
      const std::int64_t overlap = needs.bytes_of(flow, output) - (lead_weight * rounded_up(lead));
      saved = std::max(saved, std::min(needs.bytes_of(flow, input), overlap));
    }
    return bytes - saved;
  }
};
/// For each node, the chains that end with it.
using Candidates = std::vector<std::vector<Candidate>>;
using Cut = std::vector<const Candidate*>;

/// How many of its rows are worth a call, where they are as thin as the steps of a sequence.
std::int64_t worthwhile_band(const Node& node) {
  std::int64_t widest = 1;
  for (const Tensor tensor : node.writes) widest = std::max(widest, tensor.type().byte_size() / node.rows);
  for (const Read& read : node.reads)
    widest = std::max(widest, read.tensor.type().byte_size() / read.rows * read.stride);
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::min(thin_band_bytes / widest, node.rows))));
}

void settle_bands(Program& program, bool is_frugal) {
  for (Node& node : program.nodes()) {
    const auto least = std::bit_ceil(static_cast<std::uint64_t>((node.rows - 1) / max_calls_of_a_node) + 1);
    node.band = std::max<std::int64_t>(is_frugal ? 1 : std::max(node.band, worthwhile_band(node)), least);
  }
}

/// Nodes take turns in one piece of scratch memory, unless they accumulate. That piece comes first.
std::int64_t shared_scratch(const Dataflow& flow, const Chain& chain) {
  std::int64_t bytes = 0;
  for (int node = chain.first; node <= chain.last; ++node) {
    if (!flow.nodes[node].accumulates) bytes = std::max(bytes, flow.nodes[node].scratch);
  }
  return rounded_up(bytes);
}

std::int64_t all_scratch(const Dataflow& flow, const Chain& chain) {
  std::int64_t bytes = shared_scratch(flow, chain);
  for (int node = chain.first; node <= chain.last; ++node) {
    if (flow.nodes[node].accumulates) bytes += rounded_up(flow.nodes[node].scratch);
  }
  return bytes;
}

std::int64_t bytes_added(const Dataflow& flow, const ChainNeeds& needs) {
  std::int64_t bytes = all_scratch(flow, needs.chain);
  for (int node = needs.chain.first; node <= needs.chain.last; ++node) {
    for (const int output : flow.outputs[node]) bytes += needs.bytes_of(flow, output);
  }
  return bytes;
}

Candidates rehearse_all(const Dataflow& flow) {
  const int count = static_cast<int>(flow.nodes.size());
  std::vector<std::int64_t> change(count + 2);
  for (const Dataflow::Buffer& buffer : flow.buffers) {
    change[buffer.writer + 1] += rounded_up(buffer.bytes);
    change[buffer.last_use + 1] -= rounded_up(buffer.bytes);
  }
  Candidates candidates(count);
  std::int64_t live = 0;
  for (int first = 0; first < count; ++first) {
    stop_if_cancelled();
    live += change[first];
    for (int last = first; last < std::min(count, first + max_chain); ++last) {
      if (last > first && (flow.nodes[first].rows == 1 || flow.nodes[last].rows == 1)) break;
      ChainNeeds needs = rehearse_chain(flow, first, last);
      const std::int64_t bytes = live + bytes_added(flow, needs);
      if (last == first || !needs.rings.empty()) candidates[last].push_back({std::move(needs), bytes});
    }
  }
  return candidates;
}

/// The cut with the lowest peak of `floor` or more, and of those the one with the fewest nodes in chains.
Cut best_cut(const Dataflow& flow, const Candidates& candidates, std::int64_t lead_weight, std::int64_t floor) {
  struct Prefix {
    std::pair<std::int64_t, int> cost{std::numeric_limits<std::int64_t>::max(), 0};
    const Candidate* last = nullptr;
  };
  std::vector<Prefix> best(candidates.size() + 1);
  best[0].cost = {floor, 0};
  for (std::size_t node = 0; node < candidates.size(); ++node) {
    for (const Candidate& candidate : candidates[node]) {
      const Chain& chain = candidate.needs.chain;
      const auto [peak, chained] = best[chain.first].cost;
      const std::pair cost(std::max(peak, candidate.peak(flow, lead_weight)), chained + chain.last - chain.first);
      if (cost < best[node + 1].cost) best[node + 1] = {cost, &candidate};
    }
  }
  Cut cut;
  for (std::size_t end = candidates.size(); end > 0; end = cut.back()->needs.chain.first) cut.push_back(best[end].last);
  std::ranges::reverse(cut);
  return cut;
}

/// The buffers of the dataflow, then the scratch memory of each node, with a step for each chain.
placement::Problem problem_of(const Dataflow& flow, const Cut& cut, bool keeps_interface_apart) {
  std::vector<int> steps;
  for (int step = 0; step < std::ssize(cut); ++step) steps.resize(cut[step]->needs.chain.last + 1, step + 1);
  const int end = static_cast<int>(cut.size()) + 1;
  const auto step_of = [&](int node) { return node < 0 ? 0 : node < std::ssize(steps) ? steps[node] : end; };
  const auto is_kept = [&](int buffer) { return keeps_interface_apart && flow.buffers[buffer].writer < 0; };

  placement::Problem problem;
  for (int buffer = 0; buffer < std::ssize(flow.buffers); ++buffer) {
    const auto& [root, bytes, writer, last_use] = flow.buffers[buffer];
    problem.buffers.push_back({writer < 0 ? rounded_up(bytes) : cut[step_of(writer) - 1]->needs.bytes_of(flow, buffer),
                               {step_of(writer), is_kept(buffer) ? end : step_of(last_use)}});
  }
  for (const Candidate* each : cut) {
    const Chain& chain = each->needs.chain;
    const placement::Lifetime during{step_of(chain.first), step_of(chain.first)};
    problem.buffers.push_back({all_scratch(flow, chain), during});
    for (const auto& [output, input, lead] : each->needs.trails) {
      if (!is_kept(input))
        problem.sharings.push_back({placement::Sharing::Kind::Trails, output, input, -rounded_up(lead)});
    }
  }
  return problem;
}

Plan place(const Program& program, const Dataflow& flow, const Cut& cut) {
  const placement::Problem problem = problem_of(flow, cut, program.keeps_inputs());
  const placement::Placement placed = placement::place_tightly(problem);
  if (placement::find_collision(problem, placed)) throw Error("two buffers were given the same bytes of the arena");

  Plan plan;
  plan.arena = placed.size;
  for (std::size_t buffer = 0; buffer < flow.buffers.size(); ++buffer)
    plan.homes[flow.buffers[buffer].root].offset = placed.offsets[buffer];
  for (std::size_t step = 0; step < cut.size(); ++step) {
    const ChainNeeds& needs = cut[step]->needs;
    Chain& chain = plan.chains.emplace_back(needs.chain);
    for (const auto& [buffer, slots] : needs.rings) plan.homes[flow.buffers[buffer].root].slots = slots;

    const std::int64_t shared = placed.offsets[flow.buffers.size() + step];
    std::int64_t own = shared + shared_scratch(flow, chain);
    for (int node = chain.first; node <= chain.last; ++node) {
      plan.scratch.push_back(flow.nodes[node].accumulates ? own : shared);
      if (flow.nodes[node].accumulates) own += rounded_up(flow.nodes[node].scratch);
      for (const Dataflow::Input& input : flow.inputs[node]) {
        const std::int64_t end = placed.offsets[input.buffer] + problem.buffers[input.buffer].size;
        plan.arena = std::max(plan.arena, end + rounded_up(flow.nodes[node].overread));
      }
    }

    const bool overlaps = std::ranges::any_of(needs.trails, [&](const ChainNeeds::Trail& trail) {
      const std::int64_t distance = placed.offsets[trail.input] - placed.offsets[trail.output];
      return distance >= 0 && distance < flow.buffers[trail.output].bytes;
    });
    const bool needs_bands = overlaps && flow.nodes[chain.first].overwrites == Overwrites::EarlierRows;
    if (chain.first == chain.last && !needs_bands) chain.calls.clear();
    if (cut[step]->peak(flow, 1) > cut[plan.fullest]->peak(flow, 1)) plan.fullest = static_cast<int>(step);
  }
  return plan;
}

}  // namespace

Plan plan_arena(Program& program, bool is_frugal) {
  order_nodes(program);
  settle_bands(program, is_frugal);
  const Dataflow flow(program);
  const Candidates candidates = rehearse_all(flow);
  const auto lowest_peak = [&](std::int64_t lead_weight) {
    std::int64_t peak = 0;
    for (const Candidate* each : best_cut(flow, candidates, lead_weight, 0))
      peak = std::max(peak, each->peak(flow, lead_weight));
    return peak;
  };

  // Trails all lead downwards, so the leads of several in a row add up. Cuts that rely on them less may then do better.
  const std::int64_t bound = lowest_peak(1);
  std::vector<Cut> tried{best_cut(flow, candidates, 1, bound)};
  Plan best = place(program, flow, tried.back());
  for (const std::int64_t lead_weight : {1, 2, 4, 16}) {
    for (const std::int64_t floor : {lowest_peak(lead_weight), std::int64_t{0}}) {
      Cut cut = best_cut(flow, candidates, lead_weight, floor);
      if (best.arena <= bound + (bound / 100) || std::ranges::count(tried, cut) > 0) continue;
      Plan other = place(program, flow, tried.emplace_back(std::move(cut)));
      if (other.arena < best.arena) best = std::move(other);
    }
  }
  for (const Tensor output : program.graph().outputs()) program.own_place_of(output);
  for (const Array& state : program.states()) {
    best.states.push_back(best.arena);
    best.arena += rounded_up(std::ssize(state.bytes()));
  }
  return best;
}

}  // namespace tflpipe::c
