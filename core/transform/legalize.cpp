#include "transform/legalize.h"

#include <fmt/core.h>
#include <algorithm>
#include <unordered_map>

#include "targets/operands.h"
#include "targets/problems.h"
#include "targets/source.h"
#include "tflpipe/error.h"
#include "transform/fixed_shapes.h"
#include "transform/narrow_indices.h"

namespace tflpipe::targets {
namespace {

/// The search grows exponentially with this.
constexpr int longest_chain = 4;

/// What has been added to a graph since some moment. Ids only grow.
class Additions {
 public:
  explicit Additions(Graph graph)
      : graph_(graph),
        first_op_(graph.op_id_limit()),
        first_tensor_(graph.tensor_id_limit()),
        last_graph_(std::ranges::max(graph.model().graphs(), {}, &Graph::id).id()) {}

  bool holds(Tensor tensor) const { return tensor.id() >= first_tensor_; }
  std::vector<Op> ops() const {
    std::vector<Op> ops;
    for (int id = first_op_; id < graph_.op_id_limit(); ++id) {
      if (const Op op = graph_.op(id)) ops.push_back(op);
    }
    return ops;
  }
  /// Those of `ops`, and those of the new graphs that they run.
  std::vector<Op> ops_at_any_depth() const {
    std::vector<Op> all = ops();
    for (std::size_t next = 0; next < all.size(); ++next) {
      for (const Graph callee : all[next].subgraphs()) {
        if (callee.id() > last_graph_) std::ranges::copy(callee.ops(), std::back_inserter(all));
      }
    }
    return all;
  }
  void take_back() const {
    for (const Op op : ops()) graph_.remove(op);
    // Block scales are added before the weights that use them.
    for (int id = graph_.tensor_id_limit() - 1; id >= first_tensor_; --id) {
      if (const Tensor tensor = graph_.tensor(id); tensor && tensor.use_count() == 0) graph_.remove(tensor);
    }
  }

 private:
  Graph graph_;
  int first_op_;
  int first_tensor_;
  int last_graph_;
};

class Legalizer {
 public:
  Legalizer(const Target& target, std::vector<Lowering> lowerings)
      : target_(target), lowerings_(std::move(lowerings)) {}

  /// Returns whether it changed the graph.
  bool mend(Op op) {
    const Tensor activations = activations_of(op);
    may_quantize_later_ = activations && activations.dtype() == DType::Float32;
    if (is_acceptable(op) || !lowering::is_well_formed(op)) return false;
    for (const bool lossy : {false, true}) {
      may_lose_ = lossy;
      if (lower(op, longest_chain)) return true;
    }
    return false;
  }

  const std::vector<const Lowering*>& applied() const { return applied_; }

 private:
  bool is_acceptable(Op op) const {
    return std::ranges::all_of(find_problems(op, target_), [&](const Problem& problem) {
      return may_quantize_later_ && problem.kind == Problem::Kind::NeedsInt8;
    });
  }

  bool lower(Op op, int most_steps) {
    for (int steps = 1; steps <= most_steps; ++steps) {
      for (const Lowering& lowering : lowerings_) {
        if ((may_lose_ || !lowering.is_lossy) && lowering.is_offered(op) && attempt(op, lowering, steps)) return true;
      }
    }
    return false;
  }

  bool attempt(Op op, const Lowering& lowering, int steps) {
    const Additions additions(op.graph());
    const std::size_t applied_before = applied_.size();
    Values values = build(op, lowering, additions);
    const auto ends_well = [&](Op added) { return is_acceptable(added) || lower(added, steps - 1); };
    if (values.empty() || !std::ranges::all_of(additions.ops_at_any_depth(), ends_well)) {
      additions.take_back();
      applied_.resize(applied_before);
      return false;
    }
    applied_.push_back(&lowering);
    replace(op, values, additions);
    return true;
  }

  /// One value for each result, of its type; or none.
  Values build(Op op, const Lowering& lowering, const Additions& additions) const {
    const Builder builder(op);
    const Limits* limits = target_.limits_for(op);
    Values values;
    try {
      values = lowering.apply(op, builder, limits != nullptr ? *limits : Limits{});
    } catch (const ModelError&) {
      // The operator's own shapes do not fit it.
      return {};
    }
    if (std::ssize(values) != op.output_count()) return {};
    for (int index = 0; index < std::ssize(values); ++index) {
      Tensor& value = values[index];
      const Tensor result = op.output(index);
      if (result.is_variable() || value.is_variable() || !value.type().same_encoding(result.type())) return {};
      const bool is_own = additions.holds(value) && value.producer() && std::ranges::count(values, value) == 1;
      if (is_own || !result.is_graph_output()) continue;
      // A graph output keeps its tensor, and so needs an operator to write it.
      if (!result.shape().is_static()) return {};
      value = builder.op(OpCode::Reshape, {value, builder.ints(result.shape().sizes())}, {}, result.type());
    }
    return values;
  }

  /// New operators write the old results, which so keep their names and are verified.
  void replace(Op op, const Values& values, const Additions& additions) {
    const std::vector<Tensor> results = op.outputs();
    op.graph().remove(op);
    for (std::size_t index = 0; index < results.size(); ++index) {
      Tensor value = values[index];
      while (successors_.contains(value)) value = successors_.at(value);
      const Tensor result = results[index];
      const Op producer = value.producer();
      if (producer && additions.holds(value)) {
        producer.set_output(output_index(value), result);
        forward(value, result);
      } else if (result.is_graph_output()) {
        const Builder builder(op.graph());
        const std::vector<Tensor> inputs{value, builder.ints(result.shape().sizes())};
        op.graph().add_op(OpCode::Reshape, inputs, {&result, 1});
      } else {
        forward(result, value);
      }
    }
  }

  void forward(Tensor from, Tensor to) {
    from.replace_uses_with(to);
    successors_[from] = to;
  }

  const Target& target_;
  std::vector<Lowering> lowerings_;
  std::vector<const Lowering*> applied_;
  /// A lowering's values may themselves be replaced before it is done.
  std::unordered_map<Tensor, Tensor> successors_;
  bool may_lose_ = false;
  bool may_quantize_later_ = false;
};

/// Callers must hear of an input or output whose type or shape has changed.
void report_changed_ports(PassContext& context, const Model& before) {
  std::vector<Tensor> ports = context.model().main().inputs();
  std::ranges::copy(context.model().main().outputs(), std::back_inserter(ports));
  for (const Tensor port : ports) {
    const TensorType& old = before.counterpart(port).type();
    if (old == port.type()) continue;
    context.set_fidelity(Fidelity::ReshapesInterface);
    const std::string change =
        fmt::format("{} was {} and is now {}", describe(port), to_string(old), to_string(port.type()));
    if (old.dtype != port.dtype()) context.warn(change);
    else context.note(change);
  }
}

}  // namespace

bool Lowering::is_offered(Op op) const {
  if (op.output_count() == 0 || (!roots.empty() && std::ranges::count(roots, op.code()) == 0)) return false;
  if (needs == Needs::FloatResult) return op.output().dtype() == DType::Float32;
  return needs == Needs::Nothing ||
         std::ranges::all_of(tensors_of(op), [](Tensor tensor) { return tensor.shape().is_static(); });
}

std::vector<Lowering> all_lowerings() {
  std::vector<Lowering> all;
  for (const auto family : {weight_lowerings, layer_lowerings, dense_lowerings, recurrent_lowerings, movement_lowerings,
                            rank_lowerings, function_lowerings, type_lowerings, few_kernel_lowerings}) {
    std::ranges::move(family(), std::back_inserter(all));
  }
  return all;
}

Legalized legalize(Model& model, const Target& target, const std::function<bool(std::string_view)>& is_enabled) {
  Legalized result;
  // A target with fixed shapes trusts the stored ones axis by axis, and converters leave some with the wrong rank.
  if (target.dynamic_shapes != DynamicShapes::Refused && find_problems(model, target).empty()) return result;

  if (is_enabled(settle_shapes_name) &&
      settle_shapes(model.main(), target.dynamic_shapes != DynamicShapes::Allowed) > 0) {
    result.applied.push_back(settle_shapes_name);
  }
  for (const Graph graph : model.graphs()) {
    if (!is_enabled(narrow_indices_name)) break;
    result.applied.insert(result.applied.end(), narrow_indices(graph, target), narrow_indices_name);
  }

  std::vector<Lowering> lowerings = all_lowerings();
  std::erase_if(lowerings, [&](const Lowering& lowering) { return !is_enabled(lowering.name); });
  Legalizer legalizer(target, std::move(lowerings));
  const std::size_t graph_count = model.graphs().size();
  for (const Graph graph : model.graphs()) {
    bool changed = false;
    for (const Op op : graph.ops()) changed |= legalizer.mend(op);
    if (changed) graph.remove_dead_code();
  }
  if (!legalizer.applied().empty() || model.graphs().size() > graph_count) model.remove_unused_graphs();
  for (const Lowering* lowering : legalizer.applied()) {
    result.applied.push_back(lowering->name);
    result.is_lossy |= lowering->is_lossy;
  }
  return result;
}

std::vector<Rewrite> listed_lowerings(const ListedName& listed) {
  std::vector<Rewrite> rewrites;
  for (const Lowering& lowering : all_lowerings())
    rewrites.push_back({std::string(listed(lowering.name)), std::string(lowering.summary), lowering.roots, {}});
  return rewrites;
}

void run_legalize(PassContext& context, const Target& target, const ListedName& listed) {
  const Model before = context.model();
  const Legalized result =
      legalize(context.model(), target, [&](std::string_view name) { return context.is_enabled(listed(name)); });
  for (const std::string_view name : result.applied) context.record(listed(name), changed());
  report_changed_ports(context, before);
  if (result.is_lossy) {
    context.set_fidelity(Fidelity::Lossy);
    context.note("some quantised operators now run in float32 or with wider sums, and so round differently");
  }
  for (const Problem& problem : find_problems(context.model(), target)) {
    context.record("legalize", decline(problem.op ? problem.reason : describe(problem.tensor) + ": " + problem.reason),
                   problem.op);
  }
}

}  // namespace tflpipe::targets
