#include "optimizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "allowance.h"
#include "arena_guard.h"
#include "branches.h"
#include "duplicates.h"
#include "layout/regions.h"
#include "match/operands.h"
#include "rounding_guard.h"
#include "targets/placement/arena.h"
#include "true_shapes.h"

namespace tflpipe::optimize {
namespace {

constexpr const char* remove_dead_code_name = "remove-dead-code";
constexpr const char* remove_unused_graphs_name = "remove-unused-graphs";
/// Real models settle in under ten.
constexpr int most_rounds = 100;

/// Takes one graph to the rule set's fixed point.
class GraphOptimizer {
 public:
  GraphOptimizer(const RuleSet& rule_set, Graph graph, TrueShapes& shapes, const GrowthLimit& growth,
                 RoundingGuard rounding, const Runtimes& runtimes, PassContext& context)
      : rule_set_(rule_set),
        model_(graph.model()),
        graph_(graph),
        shapes_(shapes),
        runtimes_(runtimes),
        context_(context),
        rounding_(std::move(rounding)),
        allowance_(graph, growth, rounding_) {
    for (const Rule& rule : rule_set.rules) {
      const auto apply = [this, &rule](Op op, Rewriter& rewriter) { return offer(rule, op, rewriter); };
      ((rule.flags & Late) != 0 ? late_ : early_).push_back({rule.name, {}, rule.roots, apply});
    }
  }

  /// Returns whether the graph changed.
  bool run() {
    int round = 0;
    while (run_round()) {
      if (++round < most_rounds) continue;
      context_.warn(fmt::format("stopped after {} rounds; optimising again may gain more", most_rounds));
      break;
    }
    return round > 0 || has_rewritten_;
  }

 private:
  // Each stage waits until those before it have nothing left to do.
  bool run_round() {
    const bool rewrote = apply(early_);
    // Edits may have settled unknown shapes, and what they made has not been searched by the rounding guard.
    if (rewrote && (shapes_.refresh() || rounding_.is_active())) return true;
    const bool merged = stage(rule_set_.merges_duplicates, merge_operators_name, merge_equal_operators);
    if (stage(rule_set_.chooses_layout, choose_layout_name, choose_layouts) || merged) return true;
    if (stage(rule_set_.inlines_branches, inline_branch_name, inline_constant_branches)) {
      shapes_.infer();
      return true;
    }
    return apply(late_);
  }

  bool stage(bool is_wanted, const char* name, int (*work)(Graph, PassContext&)) {
    return is_wanted && context_.is_enabled(name) && work(graph_, context_) > 0;
  }

  bool apply(const std::vector<Rewrite>& rewrites) {
    if (rewrites.empty()) return false;
    allowance_.forget_reservations();
    rounding_.search();
    const bool fired = context_.apply(rewrites, graph_) > 0;
    has_rewritten_ |= fired;
    return fired;
  }

  Outcome offer(const Rule& rule, Op op, Rewriter& rewriter) {
    if ((rule.flags & Rounds) != 0 && rounding_.protects(op)) return no_match();
    if (const std::uint64_t revision = model_.revision(); seen_.op != op || seen_.revision != revision) {
      const bool pure = is_pure(op);
      seen_ = {op, revision, pure, pure && is_ranked(op)};
    }
    if (!((rule.flags & AnyShape) != 0 ? seen_.is_pure : seen_.is_ranked)) return no_match();
    Editor editor(rewriter, runtimes_, allowance_);
    return rule.apply(op, editor);
  }

  const RuleSet& rule_set_;
  const Model& model_;
  Graph graph_;
  TrueShapes& shapes_;
  const Runtimes& runtimes_;
  PassContext& context_;
  RoundingGuard rounding_;
  Allowance allowance_;
  std::vector<Rewrite> early_;
  std::vector<Rewrite> late_;
  bool has_rewritten_ = false;
  /// The operator last on offer, and what held of it.
  struct {
    Op op;
    std::uint64_t revision = 0;
    bool is_pure = false;
    bool is_ranked = false;
  } seen_;
};

void record_removals(PassContext& context, const char* name, int count) {
  for (int i = 0; i < count; ++i) context.record(name, changed());
}

// Callers come before the graphs that they run.
std::vector<Graph> in_calling_order(const Model& model) {
  std::vector<Graph> order = model.graphs();
  if (order.size() == 1) return order;
  order.clear();
  std::unordered_set<int> seen;
  const std::function<void(Graph)> visit = [&](Graph graph) {
    if (!seen.insert(graph.id()).second) return;
    for (const Op op : graph.ops()) std::ranges::for_each(op.subgraphs(), visit);
    order.push_back(graph);
  };
  std::ranges::for_each(model.graphs(), visit);
  std::ranges::reverse(order);
  return order;
}

}  // namespace

std::vector<Rewrite> list_rewrites(const RuleSet& rule_set) {
  std::vector<Rewrite> rewrites;
  const auto add = [&](bool is_wanted, const char* name, const char* summary) {
    if (is_wanted) rewrites.push_back({name, summary, {}, {}});
  };
  add(true, remove_dead_code_name, "Removes operators and tensors that nothing needs");
  add(true, remove_unused_graphs_name, "Removes subgraphs that nothing runs");
  add(rule_set.inlines_branches, inline_branch_name, "Replaces an IF on a constant by the branch that it takes");
  add(rule_set.merges_duplicates, merge_operators_name, "Computes equal operators on equal inputs once");
  add(rule_set.merges_duplicates, merge_constants_name, "Keeps one of several equal constants");
  add(rule_set.chooses_layout, choose_layout_name, "Gives each region the layout that moves the fewest bytes");
  for (const Rule& rule : rule_set.rules) add(true, rule.name, rule.summary);
  return rewrites;
}

void optimize_model(const RuleSet& rule_set, std::int64_t max_growth, const Runtimes& runtimes, PassContext& context) {
  Model& model = context.model();
  const bool has_plan = !model.memory_plan().empty();
  if (has_plan && placement::is_compiled_by_vela(model)) {
    context.note("left as it is: the code compiled for the Ethos-U depends on the model's memory plan");
    return;
  }
  // Trying the true shapes drops the plan, which a model that gains nothing should keep.
  std::optional<Model> planned = has_plan ? std::optional(model) : std::nullopt;

  const ArenaGuard arena_guard(model);
  const GrowthLimit growth(model, max_growth);
  const Discontinuity worst = rule_set.is_lossy ? Discontinuity::None : worst_discontinuity(model);
  const UnprovenVariableShapes unproven(model);

  bool has_changed = false;
  std::unordered_set<int> called;
  std::unordered_set<int> called_with_other_shapes;
  const std::vector<Graph> graphs = in_calling_order(model);
  for (const Graph graph : graphs) {
    const int dead = context.is_enabled(remove_dead_code_name) ? graph.remove_dead_code() : 0;
    record_removals(context, remove_dead_code_name, dead);

    TrueShapes shapes(graph, !called_with_other_shapes.contains(graph.id()));
    const RoundingGuard rounding(graph, worst, called.contains(graph.id()));
    has_changed |= GraphOptimizer(rule_set, graph, shapes, growth, rounding, runtimes, context).run() || dead > 0;
    for (const Op op : graphs.size() > 1 ? graph.ops() : std::vector<Op>{}) {
      const std::vector<Graph> callees = op.subgraphs();
      for (const Graph callee : callees) called.insert(callee.id());
      if (callees.empty() || keeps_to_declared_shapes(op)) continue;
      for (const Graph callee : callees) called_with_other_shapes.insert(callee.id());
    }
    shapes.restore();
  }
  unproven.restore();

  if (planned && !has_changed) model = std::move(*planned);
  else if (rule_set.merges_duplicates && context.is_enabled(merge_constants_name))
    merge_equal_constants(model, context);
  if (context.is_enabled(remove_unused_graphs_name)) {
    record_removals(context, remove_unused_graphs_name, model.remove_unused_graphs());
  }
  if (has_changed && !has_plan) arena_guard.hold(context);
}

}  // namespace tflpipe::optimize
