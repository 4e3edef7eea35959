// A round offers every operator in the order of execution. After an edit its neighbours are offered at once, so that a
// chain of rewrites settles within the round. Neighbours across a widely shared tensor are not, which bounds the work
// for each edit; they and any distant match are left to the next round. The last round is one in which nothing fires.

#include "transform/rewrite/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ir/journal.h"
#include "support/cancellation.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace {

/// A tensor with more uses, or an operator with more operands, does not pass an edit on.
constexpr int widest_neighbourhood = 16;
/// How many firings past the budget are watched to learn which rewrites undo each other.
constexpr std::int64_t firings_to_blame = 256;

bool is_dead(Op op) {
  for (int i = op.output_count(); i-- > 0;) {
    if (op.output(i).use_count() > 0 || op.output(i).is_variable()) return false;
  }
  return !op.has_effects();
}

class Driver {
 public:
  Driver(std::span<const Rewrite* const> rewrites, Graph graph, PassContext& context, Firings& firings)
      : rewrites_(rewrites),
        graph_(graph),
        context_(context),
        firings_(firings),
        journal_(graph),
        budget_(1000 + (16 * (std::int64_t{graph.op_id_limit()} + graph.tensor_id_limit()))) {}

  int run() {
    for (std::int64_t before = -1; before != fired_;) {
      before = fired_;
      run_round();
    }
    // Only the last round's refusals still hold, and it has each of them once.
    for (const Refusal& refusal : refusals_) record(*refusal.rewrite, refusal.outcome, refusal.op);
    return static_cast<int>(fired_);
  }

 private:
  struct Refusal {
    const Rewrite* rewrite;
    Outcome outcome;
    Op op;
  };

  void run_round() {
    refusals_.clear();
    const std::vector<Op> ops = graph_.ops();
    std::for_each(ops.rbegin(), ops.rend(), [&](Op op) { push(op); });
    while (!pending_.empty()) {
      stop_if_cancelled();
      const Op op = pending_.back();
      pending_.pop_back();
      is_pending_[op.id()] = false;
      if (op.exists()) offer(op);
    }
  }

  void push(Op op) {
    if (op.id() >= std::ssize(is_pending_)) is_pending_.resize(graph_.op_id_limit());
    if (is_pending_[op.id()]) return;
    is_pending_[op.id()] = true;
    pending_.push_back(op);
  }

  void push_neighbour(Op op) {
    if (op && op.input_count() + op.output_count() <= widest_neighbourhood) push(op);
  }

  void push_readers(Tensor tensor) {
    if (tensor.use_count() > widest_neighbourhood) return;
    for (const Use& use : tensor.uses()) push_neighbour(use.op);
  }

  const std::vector<const Rewrite*>& rewrites_for(OpCode code) {
    const auto [entry, is_new] = by_root_.try_emplace(code);
    if (is_new) {
      for (const Rewrite* rewrite : rewrites_) {
        const auto& roots = rewrite->roots;
        if (rewrite->apply && (roots.empty() || std::ranges::count(roots, code) > 0)) entry->second.push_back(rewrite);
      }
    }
    return entry->second;
  }

  void offer(Op op) {
    const int origin = firings_.origin_of(op);
    for (const Rewrite* rewrite : rewrites_for(op.code())) {
      if (firings_.withholds(rewrite->name, graph_, origin)) {
        refusals_.push_back({rewrite, decline("the result could not be checked"), op});
        continue;
      }
      Outcome outcome = attempt(*rewrite, op);
      const bool fired = outcome.kind == Outcome::Kind::Changed;
      const Journal::Edits edits = sweep();
      if (fired) {
        record(*rewrite, outcome, op);
        firings_.add({{rewrite->name, graph_.id(), origin}, op.id(), edits.ops});
        count_firing(*rewrite);
        push_around(edits);
        if (op.exists()) push(op);
        return;
      }
      if (!op.exists()) return;
      if (outcome.kind == Outcome::Kind::Declined) refusals_.push_back({rewrite, std::move(outcome), op});
    }
  }

  Outcome attempt(const Rewrite& rewrite, Op op) {
    const auto blame = [&](const std::exception& error) {
      return fmt::format("rewrite '{}'{}: {}", rewrite.name, op.exists() ? " at " + describe(op) : "", error.what());
    };
    try {
      Rewriter rewriter(op, context_);
      return rewrite.apply(op, rewriter);
    } catch (const Error& error) {
      throw Error(blame(error), error.exit_status());
    } catch (const std::exception& error) {
      throw Error(blame(error));
    }
  }

  void record(const Rewrite& rewrite, const Outcome& outcome, Op op) {
    context_.record(rewrite.name, outcome, op.exists() ? op : Op());
  }

  void count_firing(const Rewrite& rewrite) {
    if (++fired_ <= budget_) return;
    restless_.insert(rewrite.name);
    if (fired_ < budget_ + firings_to_blame) return;
    throw Error(fmt::format("the graph never settles: after {} rewrites, these still fire: {}", fired_,
                            fmt::join(restless_, ", ")));
  }

  /// Removes what the latest edits left unused, and returns them with the removals.
  Journal::Edits sweep() {
    Journal::Edits edits = journal_.take();
    for (std::size_t next = 0; next < edits.tensors.size(); ++next) {
      const Tensor tensor = graph_.tensor(edits.tensors[next]);
      if (!tensor || tensor.use_count() > 0 || tensor.is_graph_input()) continue;
      const Op producer = tensor.producer();
      if (!producer) graph_.remove(tensor);
      else if (is_dead(producer)) graph_.remove(producer);
      if (producer && !producer.exists()) edits.ops.push_back(producer.id());
      const std::vector<int> more = journal_.take().tensors;
      edits.tensors.insert(edits.tensors.end(), more.begin(), more.end());
    }
    return edits;
  }

  // The last to be pushed is offered first: readers wait for the operators that feed them.
  void push_around(const Journal::Edits& edits) {
    for (const int id : edits.ops) {
      const Op op = graph_.op(id);
      if (!op || op.output_count() > widest_neighbourhood) continue;
      for (int i = 0; i < op.output_count(); ++i) push_readers(op.output(i));
    }
    for (const int id : edits.tensors) {
      const Tensor tensor = graph_.tensor(id);
      if (!tensor || tensor.is_constant()) continue;
      push_readers(tensor);
      push_neighbour(tensor.producer());
    }
    std::for_each(edits.ops.rbegin(), edits.ops.rend(), [&](int id) { push_neighbour(graph_.op(id)); });
  }

  std::span<const Rewrite* const> rewrites_;
  Graph graph_;
  PassContext& context_;
  Firings& firings_;
  Journal journal_;
  std::unordered_map<OpCode, std::vector<const Rewrite*>> by_root_;
  std::vector<Op> pending_;
  std::vector<bool> is_pending_;
  std::vector<Refusal> refusals_;
  std::int64_t budget_;
  std::int64_t fired_ = 0;
  std::set<std::string> restless_;
};

}  // namespace

int apply_rewrites(std::span<const Rewrite* const> rewrites, Graph graph, PassContext& context, Firings& firings) {
  return Driver(rewrites, graph, context, firings).run();
}

}  // namespace tflpipe
