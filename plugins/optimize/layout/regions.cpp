// A region is a connected set of flexible operators of one rank. It ends at operators that fix their layout, at views
// and at the graph's interface. One cut chooses between two layouts; a region that wants a third gets it on a later
// call.

#include "layout/regions.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>

#include "layout/layout_change.h"

namespace tflpipe::optimize {
namespace {

using Region = std::vector<FlexibleOp>;

constexpr std::size_t most_layouts = 4;

std::vector<Region> find_regions(Graph graph) {
  std::vector<FlexibleOp> flexible;
  for (const Op op : graph.ops()) {
    if (auto found = FlexibleOp::of(op)) flexible.push_back(std::move(*found));
  }

  // Readers of one tensor share its conversion, so they belong together just as a reader and a writer do.
  boost::disjoint_sets_with_storage<> sets(flexible.size());
  std::vector<int> last_toucher(graph.tensor_id_limit(), -1);
  for (int i = 0; i < std::ssize(flexible); ++i) {
    const auto touch = [&](Tensor tensor) {
      if (stored_constant(tensor) || tensor.shape().rank() != flexible[i].rank()) return;
      const int other = std::exchange(last_toucher[tensor.id()], i);
      if (other >= 0) sets.union_set(i, other);
    };
    const Op op = flexible[i].op();
    for (const int input : flexible[i].operands()) touch(op.input(input));
    for (int output = 0; output < op.output_count(); ++output) touch(op.output(output));
  }

  std::vector<Region> regions;
  std::vector<int> region_of(flexible.size(), -1);
  for (int i = 0; i < std::ssize(flexible); ++i) {
    int& region = region_of[sets.find_set(i)];
    if (region < 0) {
      region = static_cast<int>(regions.size());
      regions.emplace_back();
    }
    regions[region].push_back(std::move(flexible[i]));
  }
  return regions;
}

// The layouts that would undo the views around a region, those that stand to save most first.
std::vector<Layout> candidate_layouts(const Region& region) {
  const int rank = region.front().rank();
  std::map<std::vector<int>, std::int64_t> savings;
  const auto suggest = [&](const std::optional<Layout>& layout, std::span<const Op> views) {
    if (layout && layout->old_rank() == rank && !layout->is_identity()) {
      savings[layout->sources()] += cost_of(views).weight;
    }
  };
  for (const FlexibleOp& flexible : region) {
    const Op op = flexible.op();
    for (const int input : flexible.operands()) {
      const std::vector<Op> views = views_above(op.input(input));
      if (!views.empty()) suggest(Rearrangement(views).best_for_result(), views);
    }
    for (int output = 0; output < op.output_count(); ++output) {
      for (const Use& use : op.output(output).uses()) {
        if (use.index != 0 || !is_view(use.op)) continue;
        const std::vector<Op> views = views_from(use.op);
        suggest(Rearrangement(views).best_for_source(), views);
      }
    }
  }

  std::vector<Layout> layouts;
  layouts.reserve(savings.size());
  for (const auto& [sources, saving] : savings) layouts.emplace_back(rank, sources);
  std::ranges::stable_sort(layouts, std::greater(), [&](const Layout& layout) { return savings[layout.sources()]; });
  if (layouts.size() > most_layouts) layouts.erase(layouts.begin() + most_layouts, layouts.end());
  return layouts;
}

bool choose_layout(const Region& region, PassContext& context) {
  std::optional<LayoutChange> best;
  const auto saving = [](const LayoutChange& change) { return change.before().weight - change.after().weight; };
  for (Layout& layout : candidate_layouts(region)) {
    LayoutChange change(region, std::move(layout));
    if (change.after().improves_on(change.before()) && (!best || saving(change) > saving(*best))) {
      best = std::move(change);
    }
  }
  if (!best) return false;
  context.record(choose_layout_name, changed(), region.front().op());
  best->apply(context);
  return true;
}

}  // namespace

int choose_layouts(Graph graph, PassContext& context) {
  int changes = 0;
  for (const Region& region : find_regions(graph)) changes += choose_layout(region, context) ? 1 : 0;
  if (changes > 0) graph.remove_dead_code();
  return changes;
}

}  // namespace tflpipe::optimize
