#include "optimizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "allowance.h"
#include "arena_guard.h"
#include "branches.h"
#include "duplicates.h"
#include "layout/regions.h"
#include "match/operands.h"

#include "true_shapes.h"

namespace tflpipe::optimize {
namespace {

constexpr const char* remove_dead_code_name = "remove-dead-code";
constexpr const char* remove_unused_graphs_name = "remove-unused-graphs";
/// Real models settle in under ten.
constexpr int most_rounds = 100;

// QUANTIZE does it openly; a dynamic-range kernel does it to its float input.
bool quantizes_floats(Op op) {
  if (op.is_any({OpCode::Quantize, OpCode::FakeQuant})) return is_float32(op.input(0));
  bool reads_floats = false;
  bool reads_integers = false;
  for (int i = 0; i < op.input_count(); ++i) {
    if (const Tensor input = op.input(i)) {
      const TensorType& type = input.type();
      reads_floats |= type.dtype == DType::Float32;
      reads_integers |= type.is_quantized();
    }
  }
  return reads_floats && reads_integers;
}

/// Takes one graph to the recipe's fixed point.
class GraphOptimizer {
 public:
  GraphOptimizer(const Recipe& recipe, Graph graph, TrueShapes& shapes, const GrowthLimit& growth, PassContext& context)
      : recipe_(recipe),
        model_(graph.model()),
        graph_(graph),
        shapes_(shapes),
        context_(context),
        allowance_(graph, growth) {
    for (const Rule& rule : recipe.rules) {
      const auto apply = [this, &rule](Op op, Rewriter& rewriter) { return offer(rule, op, rewriter); };
      ((rule.flags & Late) != 0 ? late_ : early_).push_back({rule.name, {}, rule.roots, apply});
    }
    has_quantizers_ = !recipe.is_lossy && std::ranges::any_of(graph.ops(), quantizes_floats);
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
    // Edits may have settled unknown shapes, and what they made has not been searched for quantisers.
    if (rewrote && (shapes_.refresh() || has_quantizers_)) return true;
    const bool merged = stage(recipe_.merges_duplicates, merge_operators_name, merge_equal_operators);
    if (stage(recipe_.chooses_layout, choose_layout_name, choose_layouts) || merged) return true;
    if (stage(recipe_.inlines_branches, inline_branch_name, inline_constant_branches)) {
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
    if (has_quantizers_) find_what_feeds_quantizers();
    const bool fired = context_.apply(rewrites, graph_) > 0;
    has_rewritten_ |= fired;
    return fired;
  }

  Outcome offer(const Rule& rule, Op op, Rewriter& rewriter) {
    if ((rule.flags & Rounds) != 0 && feeds_quantizer(op)) return no_match();
    if (const std::uint64_t revision = model_.revision(); seen_.op != op || seen_.revision != revision) {
      const bool pure = is_pure(op);
      seen_ = {op, revision, pure, pure && is_ranked(op)};
    }
    if (!((rule.flags & AnyShape) != 0 ? seen_.is_pure : seen_.is_ranked)) return no_match();
    return rule.free != nullptr ? rule.free(op, rewriter) : rule.limited(op, rewriter, allowance_);
  }

  void find_what_feeds_quantizers() {
    feeds_quantizer_.assign(graph_.tensor_id_limit(), false);
    const std::vector<Op> ops = graph_.ops();
    std::for_each(ops.rbegin(), ops.rend(), [&](Op op) {
      const auto is_marked = [&](Tensor result) { return result && feeds_quantizer_[result.id()]; };
      if (std::ranges::none_of(op.outputs(), is_marked) && !quantizes_floats(op)) return;
      for (const Tensor input : op.inputs()) {
        if (input) feeds_quantizer_[input.id()] = true;
      }
    });
  }

  // A tensor that is newer than the search counts as feeding one, until the next search.
  bool feeds_quantizer(Op op) const {
    if (!has_quantizers_ || !is_float32(op.output())) return false;
    return op.output().id() >= std::ssize(feeds_quantizer_) || feeds_quantizer_[op.output().id()];
  }

  const Recipe& recipe_;
  const Model& model_;
  Graph graph_;
  TrueShapes& shapes_;
  PassContext& context_;
  Allowance allowance_;
  std::vector<Rewrite> early_;
  std::vector<Rewrite> late_;
  bool has_quantizers_ = false;
  bool has_rewritten_ = false;
  /// The operator last on offer, and what held of it.
  struct {
    Op op;
    std::uint64_t revision = 0;
    bool is_pure = false;
    bool is_ranked = false;
  } seen_;
  std::vector<bool> feeds_quantizer_;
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

bool has_compiled_npu_code(const Model& model) {
  return std::ranges::any_of(model.graphs(), [](Graph graph) {
    return std::ranges::any_of(graph.ops(),
                               [](Op op) { return op.is(OpCode::Custom) && op.custom_name() == "ethos-u"; });
  });
}

bool is_earlier_release(const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; }

// As `runtime_version(model)`, which looks a release up for every operator.
std::string release_needed_by(const Model& model) {
  std::unordered_map<OpCode, int> highest;
  for (const Graph graph : model.graphs()) {
    for (int id = 0; id < graph.op_id_limit(); ++id) {
      if (const Op op = graph.op(id)) highest[op.code()] = std::max(highest[op.code()], operator_version(op));
    }
  }
  std::string latest;
  for (const auto& [code, version] : highest)
    latest = std::max(latest, runtime_version(code, version), is_earlier_release);
  return latest;
}

}  // namespace

std::vector<Rewrite> declare(const Recipe& recipe) {
  std::vector<Rewrite> rewrites;
  const auto add = [&](bool is_wanted, const char* name, const char* summary) {
    if (is_wanted) rewrites.push_back({name, summary, {}, {}});
  };
  add(true, remove_dead_code_name, "Removes operators and tensors that nothing needs");
  add(true, remove_unused_graphs_name, "Removes subgraphs that nothing runs");
  add(recipe.inlines_branches, inline_branch_name, "Replaces an IF on a constant by the branch that it takes");
  add(recipe.merges_duplicates, merge_operators_name, "Computes equal operators on equal inputs once");
  add(recipe.merges_duplicates, merge_constants_name, "Keeps one of several equal constants");
  add(recipe.chooses_layout, choose_layout_name, "Gives each region the layout that moves the fewest bytes");
  for (const Rule& rule : recipe.rules) add(true, rule.name, rule.summary);
  return rewrites;
}

void follow(const Recipe& recipe, std::int64_t max_growth, PassContext& context) {
  Model& model = context.model();
  const std::vector<ArenaOffset> plan = model.memory_plan();
  if (!plan.empty() && has_compiled_npu_code(model)) {
    context.note("left as it is: the code compiled for the Ethos-U depends on the model's memory plan");
    return;
  }
  const std::string old_release = release_needed_by(model);

  const ArenaGuard arena_guard(model);
  const GrowthLimit growth(model, max_growth);

  bool has_changed = false;
  std::unordered_set<int> called_with_other_shapes;
  const std::vector<Graph> graphs = in_calling_order(model);
  for (const Graph graph : graphs) {
    const int dead = context.is_enabled(remove_dead_code_name) ? graph.remove_dead_code() : 0;
    record_removals(context, remove_dead_code_name, dead);

    TrueShapes shapes(graph, !called_with_other_shapes.contains(graph.id()));
    has_changed |= GraphOptimizer(recipe, graph, shapes, growth, context).run() || dead > 0;
    for (const Op op : graphs.size() > 1 ? graph.ops() : std::vector<Op>{}) {
      const std::vector<Graph> callees = op.subgraphs();
      if (callees.empty() || keeps_to_declared_shapes(op)) continue;
      for (const Graph callee : callees) called_with_other_shapes.insert(callee.id());
    }
    shapes.restore();
  }
  const bool merges_constants = recipe.merges_duplicates && (plan.empty() || has_changed);
  if (merges_constants && context.is_enabled(merge_constants_name)) merge_equal_constants(model, context);
  // Trying the true shapes drops the plan, which a model that gains nothing should keep.
  if (!plan.empty() && !has_changed) model.set_memory_plan(plan);
  if (context.is_enabled(remove_unused_graphs_name)) {
    record_removals(context, remove_unused_graphs_name, model.remove_unused_graphs());
  }

  if (has_changed && plan.empty()) arena_guard.hold(context);
  const std::string new_release = has_changed ? release_needed_by(model) : old_release;
  if (!old_release.empty() && is_earlier_release(old_release, new_release)) {
    context.note(fmt::format("the model now needs runtime {} or later; it needed {}", new_release, old_release));
    context.report("runtime_version", Value::Map{{"before", old_release}, {"after", new_release}});
  }
}

}  // namespace tflpipe::optimize
