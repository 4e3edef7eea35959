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

struct Candidate {
  ChainNeeds needs;
  /// The bytes that live during it, if its best trail is taken up.
  std::int64_t peak = 0;
};
/// For each node, the chains that end with it.
using Candidates = std::vector<std::vector<Candidate>>;
using Cut = std::vector<const Candidate*>;

void settle_bands(Program& program, bool is_frugal) {
  for (Node& node : program.nodes()) {
    const auto least = std::bit_ceil(static_cast<std::uint64_t>((node.rows - 1) / max_calls_of_a_node) + 1);
    node.band = std::max<std::int64_t>(is_frugal ? 1 : node.band, least);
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

std::int64_t peak_during(const Dataflow& flow, const ChainNeeds& needs, std::int64_t bytes_before) {
  std::int64_t bytes = bytes_before + shared_scratch(flow, needs.chain);
  for (int node = needs.chain.first; node <= needs.chain.last; ++node) {
    if (flow.nodes[node].accumulates) bytes += rounded_up(flow.nodes[node].scratch);
    for (const int output : flow.outputs[node]) bytes += needs.bytes_of(flow, output);
  }
  std::int64_t saved = 0;
  for (const auto& [output, input, lead] : needs.trails)
    saved = std::max(saved, std::min(needs.bytes_of(flow, input), needs.bytes_of(flow, output) - rounded_up(lead)));
  return bytes - saved;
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
      const std::int64_t peak = peak_during(flow, needs, live);
      if (last == first || !needs.rings.empty()) candidates[last].push_back({std::move(needs), peak});
    }
  }
  return candidates;
}

/// The cut with the lowest peak of `floor` or more, and of those the one with the fewest nodes in chains.
Cut best_cut(const Candidates& candidates, std::int64_t floor) {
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
      const std::pair cost(std::max(peak, candidate.peak), chained + chain.last - chain.first);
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
    std::int64_t scratch = shared_scratch(flow, chain);
    for (int node = chain.first; node <= chain.last; ++node)
      scratch += flow.nodes[node].accumulates ? rounded_up(flow.nodes[node].scratch) : 0;
    problem.buffers.push_back({scratch, during});
    for (const auto& [output, input, lead] : each->needs.trails) {
      if (!is_kept(input))
        problem.sharings.push_back({placement::Sharing::Kind::Trails, output, input, -rounded_up(lead)});
    }
  }
  return problem;
}

Plan place(const Program& program, const Dataflow& flow, const Cut& cut) {
  // With several inputs, firmware copies outputs back to some of them, and sets others only once.
  const placement::Problem problem = problem_of(flow, cut, program.graph().inputs().size() > 1);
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
    if (cut[step]->peak > cut[plan.fullest]->peak) plan.fullest = static_cast<int>(step);
  }
  return plan;
}

}  // namespace

Plan plan_arena(Program& program, bool is_frugal) {
  order_nodes(program);
  settle_bands(program, is_frugal);
  const Dataflow flow(program);
  const Candidates candidates = rehearse_all(flow);
  std::int64_t lowest = 0;
  for (const Candidate* each : best_cut(candidates, 0)) lowest = std::max(lowest, each->peak);

  // Trails lead downwards, so a row of them can add up to more than any one step needs. Other cuts may then do better.
  Cut cut = best_cut(candidates, lowest);
  Plan best = place(program, flow, cut);
  for (const std::int64_t floor : {std::int64_t{0}, lowest + (lowest / 32), lowest + (lowest / 8)}) {
    if (best.arena <= std::max(lowest + (lowest / 100), floor)) continue;
    if (std::exchange(cut, best_cut(candidates, floor)) == cut) continue;
    if (Plan other = place(program, flow, cut); other.arena < best.arena) best = std::move(other);
  }
  for (const Array& state : program.states()) {
    best.states.push_back(best.arena);
    best.arena += rounded_up(std::ssize(state.bytes()));
  }
  return best;
}

}  // namespace tflpipe::c
