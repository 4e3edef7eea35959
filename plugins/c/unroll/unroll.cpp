#include "unroll/unroll.h"

#include <fmt/core.h>

#include <algorithm>

#include "transform/transplant.h"
#include "unroll/counters.h"
#include "unroll/sequences.h"

namespace tflpipe::c {
namespace {

/// Each takes some flash, and some time of the C compiler.
constexpr int most_unrolled_operators = 20'000;

/// Builds the turns of one loop, which share the constants of its body.
class Unroller {
 public:
  Unroller(Graph body, const Builder& builder)
      : body_(body), builder_(builder), shared_(builder.graph()), sequences_(builder) {}

  /// From the values that the loop carries into a turn to those that it carries on.
  std::vector<Tensor> add_turn(const std::vector<Tensor>& carried, const KnownValues& known) {
    std::unordered_map<Tensor, Tensor> copies;
    const auto copies_of = [&](std::vector<Tensor> tensors) {
      for (Tensor& tensor : tensors) {
        if (const auto value = known.find(tensor); value != known.end()) tensor = builder_.constant(value->second);
        else tensor = copies.contains(tensor) ? copies.at(tensor) : shared_.copy(tensor);
      }
      return tensors;
    };
    for (std::size_t index = 0; const Tensor input : body_.inputs()) copies[input] = carried[index++];
    for (const Op op : body_.ops()) {
      const auto is_known = [&](Tensor output) { return known.contains(output); };
      if (!op.has_effects() && std::ranges::all_of(op.outputs(), is_known)) continue;
      const Op copy = builder_.copy(op, copies_of(op.inputs()));
      for (int index = 0; index < op.output_count(); ++index) copies[op.output(index)] = copy.output(index);
      if (const Tensor shorter = sequences_.shortcut(copy)) {
        copies[op.output()] = shorter;
        builder_.graph().remove(copy);
      }
    }
    return copies_of(body_.outputs());
  }

 private:
  Graph body_;
  const Builder& builder_;
  Transplant shared_;
  Sequences sequences_;
};

/// It takes the operators that it adds from `room`, and one for itself, which also ends a loop that runs itself.
Outcome unroll_loop(Op loop, int& room, PassContext& context) {
  const Graph condition = loop.subgraph(attr::cond_subgraph);
  const Graph body = loop.subgraph(attr::body_subgraph);
  if (!condition || !body || condition.outputs().size() != 1) return decline("it lacks its condition or its body");
  const auto same_encoding = [](Tensor a, Tensor b) { return a && a.type().same_encoding(b.type()); };
  for (const auto& carried : {loop.inputs(), condition.inputs(), body.inputs(), body.outputs()}) {
    if (!std::ranges::equal(carried, loop.outputs(), same_encoding))
      return decline("what it carries changes its type or scale");
  }
  if (std::ranges::any_of(condition.ops(), &Op::has_effects)) return decline("its condition has effects");
  if (std::ranges::any_of(loop.inputs(), &Tensor::is_variable)) return decline("it carries a variable tensor");
  const int each_turn = std::max(body.op_count(), 1);
  const auto turns = --room < 0 ? std::nullopt : foresee_turns(loop, room / each_turn);
  if (!turns) {
    return decline(fmt::format("its number of turns depends on the data, or would give over {} operators",
                               most_unrolled_operators));
  }

  room -= static_cast<int>(turns->size()) * each_turn;
  const Rewriter rewriter(loop, context);
  Unroller unroller(body, rewriter);
  std::vector<Tensor> carried = loop.inputs();
  for (const KnownValues& known : *turns) carried = unroller.add_turn(carried, known);
  // Each result gets an operator of its own, so that all keep their names and are verified.
  for (Tensor& value : carried) {
    if (value.shape().is_static())
      value = rewriter.op(OpCode::Reshape, {value, rewriter.ints(value.shape().sizes())}, {}, value.type());
  }
  return rewriter.replace(loop, carried);
}

void unroll_loops(PassContext& context) {
  const Graph graph = context.model().main();
  bool has_changed = false;
  int room = most_unrolled_operators;
  // Ids only grow, so this also reaches the loops that were inside others.
  for (int id = 0; id < graph.op_id_limit(); ++id) {
    const Op loop = graph.op(id);
    if (!loop.is(OpCode::While)) continue;
    const std::string name = describe(loop);
    const Outcome outcome = unroll_loop(loop, room, context);
    if (outcome.kind != Outcome::Kind::Changed) {
      context.note(fmt::format("{} stays a loop: {}", name, outcome.reason));
      break;
    }
    context.record("unroll-loop", outcome);
    graph.remove_dead_code();
    has_changed = true;
  }
  if (has_changed) context.model().remove_unused_graphs();
}

}  // namespace

Pass unrolling_pass() {
  return {.name = "unroll-loops",
          .summary = "Spells out each WHILE whose number of turns is known, as in a Keras LSTM or GRU",
          .run = unroll_loops};
}

}  // namespace tflpipe::c
