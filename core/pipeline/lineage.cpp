#include "pipeline/lineage.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

// These bound the work for each operator. No rewrite spans nearly as many.
constexpr std::size_t most_ops_searched = 64;
constexpr std::size_t most_readers_searched = 16;
constexpr std::size_t most_inputs_followed = 4;

/// The tensors that depend on more than constants, by id.
std::vector<bool> varying_tensors_of(Graph graph) {
  std::vector<bool> varies(graph.tensor_id_limit());
  for (const Tensor tensor : graph.tensors()) varies[tensor.id()] = tensor.is_graph_input() || tensor.is_variable();
  for (const Op op : graph.ops()) {
    const bool reads_one = std::ranges::any_of(op.inputs(), [&](Tensor input) { return input && varies[input.id()]; });
    for (const Tensor output : op.outputs()) {
      if (output) varies[output.id()] = reads_one || op.has_effects();
    }
  }
  return varies;
}

std::vector<Tensor> varying_inputs_of(Op op, const std::vector<bool>& varies) {
  std::vector<Tensor> inputs = op.inputs();
  std::erase_if(inputs, [&](Tensor input) { return !input || !varies[input.id()]; });
  return inputs;
}

/// Rewrites move these past other operators, so where one stands says nothing of its neighbours.
bool only_rearranges(Op op) {
  return has_trait(op, Trait::MovesData) && op.output_count() == 1 && data_inputs(op).size() == 1;
}

bool is_of_one_kind(Op a, Op b) { return a.code() == b.code() && a.custom_name() == b.custom_name(); }

std::int64_t result_elements(Op op) { return op.output() ? op.output().shape().element_count() : 0; }

/// A layer keeps this when it is tiled, batched, or said with another operator.
std::int64_t macs_an_element(Op op) { return macs(op) / std::max<std::int64_t>(result_elements(op), 1); }

Graph graph_behind(Graph later, const Model& original) {
  const std::vector<Graph> own = later.model().graphs();
  const std::vector<Graph> theirs = original.graphs();
  const auto place = std::ranges::find(own, later) - own.begin();
  if (place == 0 || own.size() == theirs.size()) return theirs[place];
  const bool is_named = std::ranges::count(theirs, later.name(), &Graph::name) == 1;
  return is_named ? *std::ranges::find(theirs, later.name(), &Graph::name) : Graph();
}

}  // namespace

class Lineage::GraphMatch {
 public:
  GraphMatch(Graph original, Graph later, Lineage& lineage)
      : original_(original),
        later_(later),
        lineage_(lineage),
        original_varies_(varying_tensors_of(original)),
        later_varies_(varying_tensors_of(later)),
        readers_(original.tensor_id_limit()),
        readers_passed_(original.tensor_id_limit()),
        order_(original.op_id_limit()),
        places_(later.tensor_id_limit()) {
    for (const Tensor tensor : original.tensors()) {
      if (!tensor.name().empty() && !named_.emplace(tensor.name(), tensor).second) named_[tensor.name()] = {};
    }
    for (int index = 0; const Op op : original.ops()) {
      order_[op.id()] = index++;
      if (op.has_effects() && varying_inputs_of(op, original_varies_).empty()) sourceless_.push_back(op);
      for (const Tensor input : varying_inputs_of(op, original_varies_)) readers_[input.id()].push_back(op);
    }
  }

  void run() {
    const std::vector<Tensor> inputs = original_.inputs();
    for (std::size_t index = 0; const Tensor input : later_.inputs()) {
      if (index < inputs.size()) places_[input.id()] = inputs[index++];
    }
    for (const Tensor tensor : later_.tensors()) {
      if (const Tensor same = namesake_of(tensor)) places_[tensor.id()] = same;
    }
    const std::vector<Op> ops = later_.ops();
    for (const Op op : ops) {
      const Tensor pinned = op.output() ? places_[op.output().id()] : Tensor();
      if (pinned) lineage_.names_[op] = pinned.name();
      if (pinned.producer() && is_of_one_kind(op, pinned.producer()) && is_free(pinned.producer()))
        adopt(op, pinned.producer());
    }
    // Where the same kinds run in the same order, no names are needed.
    const std::vector<Op> old_ops = original_.ops();
    const bool runs_alike = std::ranges::equal(ops, old_ops, is_of_one_kind);
    for (std::size_t index = 0; index < ops.size(); ++index) {
      if (lineage_.origin_of(ops[index])) continue;
      const bool needs_no_search = runs_alike && is_free(old_ops[index]);
      if (const Op origin = needs_no_search ? old_ops[index] : search(ops[index])) adopt(ops[index], origin);
      else place_added(ops[index]);
    }
  }

 private:
  /// Passes derive names by adding words, as in `conv_int8`.
  Tensor namesake_of(Tensor tensor) const {
    for (std::string name = tensor.name();; name.resize(name.rfind('_'))) {
      if (const auto found = named_.find(name); found != named_.end()) return found->second;
      if (name.find('_') == std::string::npos) return {};
    }
  }

  bool is_free(Op original) const { return !lineage_.successors_.contains(original); }
  bool may_be_absorbed(Op original) const {
    return only_rearranges(original) || (is_free(original) && macs(original) == 0);
  }

  std::vector<Tensor> places_of_inputs(Op op) const {
    std::vector<Tensor> places;
    for (const Tensor input : varying_inputs_of(op, later_varies_)) {
      if (places_[input.id()]) places.push_back(places_[input.id()]);
    }
    return places;
  }

  /// The original's operators after `start`, nearest first, up to those that cannot have been absorbed.
  std::vector<Op> following(Tensor start) {
    std::vector<Op> ops;
    const auto add_readers = [&](Tensor tensor) {
      const std::vector<Op>& readers = readers_[tensor.id()];
      std::size_t& first = readers_passed_[tensor.id()];
      while (first + most_readers_searched < readers.size() && !is_free(readers[first])) ++first;
      for (std::size_t i = first; i < std::min(readers.size(), first + most_readers_searched); ++i) {
        if (ops.size() < most_ops_searched && std::ranges::count(ops, readers[i]) == 0) ops.push_back(readers[i]);
      }
    };
    add_readers(start);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (std::size_t next = 0; next < ops.size(); ++next) {
      if (ops[next].output() && may_be_absorbed(ops[next])) add_readers(ops[next].output());
    }
    return ops;
  }

  /// Likewise before `end`.
  std::vector<Op> leading_to(Tensor end) const {
    std::vector<Op> ops;
    if (end.producer()) ops.push_back(end.producer());
    for (std::size_t next = 0; next < ops.size() && ops.size() < most_ops_searched; ++next) {
      if (!may_be_absorbed(ops[next])) continue;
      for (const Tensor input : varying_inputs_of(ops[next], original_varies_)) {
        if (input.producer()) ops.push_back(input.producer());
      }
    }
    return ops;
  }

  bool could_stand_for(Op op, Op original) const {
    const bool is_piece = result_elements(op) < result_elements(original) && !only_rearranges(op);
    if (!is_free(original) && !is_piece) return false;
    if (macs(op) > 0) return macs_an_element(op) == macs_an_element(original);
    return is_of_one_kind(op, original) && (is_piece || result_elements(op) == result_elements(original)) &&
           varying_inputs_of(op, later_varies_).size() == varying_inputs_of(original, original_varies_).size();
  }

  Op search(Op op) {
    std::vector<Tensor> starts = places_of_inputs(op);
    if (starts.empty() && op.has_effects()) {
      const auto found = std::ranges::find_if(sourceless_, [&](Op other) { return could_stand_for(op, other); });
      return found == sourceless_.end() ? Op() : *found;
    }
    starts.resize(std::min(starts.size(), most_inputs_followed));
    std::unordered_map<Op, int> votes;
    for (const Tensor start : starts) {
      for (const Op original : following(start)) {
        if (could_stand_for(op, original)) ++votes[original];
      }
    }
    if (const Tensor pinned = op.output() ? places_[op.output().id()] : Tensor()) {
      const std::vector<Op> leading = leading_to(pinned);
      std::erase_if(votes, [&](const auto& entry) { return std::ranges::count(leading, entry.first) == 0; });
    }
    // Rewrites keep the order of execution, so of equal branches the first that is free is the one.
    const auto best = std::ranges::max_element(votes, {}, [&](const auto& entry) {
      const Op original = entry.first;
      return std::tuple(entry.second, is_of_one_kind(op, original), is_free(original), macs(op) == macs(original),
                        -order_[original.id()]);
    });
    return best == votes.end() ? Op() : best->first;
  }

  void adopt(Op op, Op origin) {
    lineage_.origins_[op] = origin;
    lineage_.successors_.emplace(origin, op);
    if (origin.output()) lineage_.names_.emplace(op, origin.output().name());
    const std::vector<Tensor> starts = places_of_inputs(op);
    for (int index = 0; index < op.output_count(); ++index)
      place(op.output(index), only_rearranges(op) && !starts.empty() ? starts.front() : origin.output(index));
  }

  void place_added(Op op) {
    const std::vector<Tensor> starts = places_of_inputs(op);
    if (starts.empty()) return;
    const Tensor latest = *std::ranges::max_element(
        starts, {}, [&](Tensor start) { return start.producer() ? order_[start.producer().id()] : -1; });
    for (const Tensor output : op.outputs()) place(output, latest);
    // One that computes does part of the work of the next layer. One that only converts serves the last.
    if (op.output() && !has_trait(op, Trait::MovesData) &&
        op.output().dtype() == varying_inputs_of(op, later_varies_)[0].dtype()) {
      const std::vector<Op> next = following(latest);
      const auto served =
          std::ranges::find_if(next, [&](Op other) { return is_free(other) && !only_rearranges(other); });
      if (served != next.end() && served->output()) lineage_.names_.emplace(op, served->output().name());
    }
    lineage_.names_.emplace(op, latest.name());
  }

  void place(Tensor tensor, Tensor original) {
    if (tensor && !places_[tensor.id()]) places_[tensor.id()] = original;
  }

  Graph original_;
  Graph later_;
  Lineage& lineage_;
  std::vector<bool> original_varies_;
  std::vector<bool> later_varies_;
  /// Null for a name that repeats.
  std::map<std::string, Tensor> named_;
  /// For each of the original's tensors, in the order of execution, and how many of a wide fan are done with.
  std::vector<std::vector<Op>> readers_;
  std::vector<std::size_t> readers_passed_;
  std::vector<int> order_;
  /// The original's operators that have effects and follow no other, such as CALL_ONCE.
  std::vector<Op> sourceless_;
  /// For each of the later tensors, the one of the original that it holds or follows.
  std::vector<Tensor> places_;
};

Lineage::Lineage(const Model& original, const Model& later) {
  for (const Graph graph : later.graphs()) {
    if (const Graph old = graph_behind(graph, original)) GraphMatch(old, graph, *this).run();
  }
}

Op Lineage::origin_of(Op later) const { return origins_.contains(later) ? origins_.at(later) : Op(); }

Op Lineage::successor_of(Op original) const { return successors_.contains(original) ? successors_.at(original) : Op(); }

std::string Lineage::name_of(Op later) const {
  if (names_.contains(later) && !names_.at(later).empty()) return names_.at(later);
  return later.output() ? later.output().name() : "";
}

}  // namespace tflpipe
