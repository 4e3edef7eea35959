#include "verify/trial_series.h"

#include <algorithm>
#include <set>

namespace tflpipe {
namespace {

constexpr std::size_t most_held = 4;

std::vector<Shape> input_shapes(const Model& model, Sizes sizes) {
  std::vector<Shape> shapes;
  for (const Graph graph : entry_graphs(model)) {
    for (const Tensor input : graph.inputs()) shapes.push_back(sized(input.shape(), sizes));
  }
  return shapes;
}

/// What a trial will hold, if the file's shapes are true.
double stored_bytes(const Model& model, const TensorFilter& kept) {
  double bytes = 0;
  for (const Graph graph : model.graphs()) {
    for (const Tensor tensor : graph.tensors()) {
      if ((tensor.producer() || tensor.is_graph_input()) && (!kept || kept(tensor)))
        bytes += static_cast<double>(tensor.type().byte_size());
    }
  }
  return bytes;
}

/// The tensors, of either model, whose values the check of a step reads.
TensorFilter tensors_compared(const Promises& promises) {
  const ModelChange& change = promises.change();
  const auto places = std::make_shared<std::set<std::pair<int, int>>>();
  const auto add = [&](const std::vector<Tensor>& tensors, bool only_survivors = false) {
    for (const Tensor tensor : tensors) {
      if (tensor && (!only_survivors || change.after().counterpart(tensor)))
        places->emplace(tensor.graph().id(), tensor.id());
    }
  };
  for (const Model* model : {&change.before(), &change.after()}) {
    for (const Graph graph : model->graphs()) {
      add(graph.inputs());
      add(graph.outputs());
      for (const Op op : graph.ops()) {
        if (change.is_kept(op) && !op.has_effects()) continue;
        const bool is_gone = !change.after().counterpart(op);
        add(op.inputs(), is_gone);
        add(op.outputs(), is_gone);
      }
    }
  }
  for (const PassClaims::Relation& relation : promises.claims().relations)
    places->emplace(relation.original_graph, relation.original);
  return [places](Tensor tensor) { return places->contains({tensor.graph().id(), tensor.id()}); };
}

/// Fills a trial that has only its seed and its limits.
Trial record_call(Trial trial, Evaluator& evaluator, const Model& model, Sizes sizes,
                  const std::vector<Array>* main_inputs) {
  // Wider noise in every other trial reaches the limits of activations such as RELU6.
  const float spread = trial.seed % 2 == 0 ? 1 : 4;
  trial.resized = sizes != Sizes::Stored;
  const std::vector<Graph> entries = entry_graphs(model);
  for (const Graph graph : entries) {
    const bool is_given = graph == model.main() && main_inputs != nullptr;
    trial.record(evaluator, graph, is_given ? *main_inputs : seeded_inputs(graph, trial.seed, sizes, spread));
  }
  for (const Graph graph : model.graphs()) {
    if (std::ranges::count(entries, graph) > 0 || trial.has_run(graph) || graph.op_count() == 0) continue;
    // A branch that was not taken, on state of its own.
    Evaluator apart = evaluator.fork();
    trial.record(apart, graph, seeded_inputs(graph, trial.seed, Sizes::Stored, spread));
  }
  return trial;
}

// Many models that claim a dynamic batch cannot run with another, and then only the stored size binds a pass. Of the
// sizes that run, the first that leaves nothing unknown or empty is taken, or else the one that leaves the least.
std::optional<Trial> record_resized(Trial blank, const Evaluator& evaluator, const Model& model,
                                    std::size_t usual_failures) {
  const auto flaws = [](const Trial& trial) { return trial.failure_count() + trial.empty_count(); };
  const std::int64_t room = blank.room;
  std::vector<std::vector<Shape>> tried{input_shapes(model, Sizes::Stored)};
  std::optional<Trial> best;
  for (const Sizes sizes : other_sizes) {
    if (best && flaws(*best) == 0) break;
    try {
      if (std::ranges::count(tried, input_shapes(model, sizes)) > 0) continue;
      tried.push_back(input_shapes(model, sizes));
      Evaluator apart = evaluator.fork();
      blank.room = best ? best->room : room;
      Trial trial = record_call(blank, apart, model, sizes, nullptr);
      trial.room += room - blank.room;
      if (trial.failure_count() <= usual_failures && (!best || flaws(trial) < flaws(*best))) best = std::move(trial);
    } catch (const ModelError&) {
      // Past a limit, as the remaining sizes would be.
      if (!best) throw;
      break;
    }
  }
  return best;
}

}  // namespace

void TrialSeries::for_each(const Promises& promises, const Visit& visit) {
  const Model& model = promises.change().before();
  if (held_.empty()) {
    if (settings_.data && !data_) data_.emplace(model, settings_);
    if (!is_too_large_to_hold_ && call_count(model) <= most_held) try_to_hold(model);
  }
  if (held_.empty()) return record(model, tensors_compared(promises), visit);
  for (const Trial& trial : held_) {
    if (!visit(trial)) return;
  }
}

void TrialSeries::advance(const Promises& promises, std::vector<Trial> carried) {
  held_ = std::move(carried);
  if (data_ && !data_->follow(promises)) data_.reset();
}

std::size_t TrialSeries::call_count(const Model& model) const {
  const std::size_t wanted = settings_.samples.value_or(std::max<std::size_t>(data_ ? data_->size() : 0, 2));
  const std::size_t available = data_ ? std::max<std::size_t>(data_->size(), 2) : wanted;
  return std::max<std::size_t>(std::min(wanted, available), is_stateful(model) ? 3 : 1);
}

void TrialSeries::try_to_hold(const Model& model) {
  std::vector<Trial> trials;
  try {
    record(model, {}, [&](Trial trial) {
      trials.push_back(std::move(trial));
      return true;
    });
    held_ = std::move(trials);
  } catch (const OutOfRoom&) {
    is_too_large_to_hold_ = true;
  } catch (const std::bad_alloc&) {
    is_too_large_to_hold_ = true;
  }
}

void TrialSeries::record(const Model& model, const TensorFilter& kept, const Visit& visit) {
  const std::size_t count = call_count(model);
  Trial blank;
  blank.room = settings_.memory.bytes;
  blank.keeps = kept;
  if (stored_bytes(model, kept) * static_cast<double>(kept ? 1 : count) > static_cast<double>(blank.room))
    throw OutOfRoom();
  const auto hand_over = [&](Trial trial) {
    if (!kept) blank.room = trial.room;
    return visit(std::move(trial));
  };

  samples_ = data_ ? std::min(count, data_->size()) : count;
  Evaluator evaluator(model);
  std::vector<Array> last_outputs;
  for (std::size_t index = 0; index < count; ++index) {
    std::vector<Array> sample = data_ ? (*data_)[index % data_->size()] : std::vector<Array>{};
    if (data_) data_->feed_back(model.main(), last_outputs, sample);
    blank.seed = index;
    Trial trial = record_call(blank, evaluator, model, Sizes::Stored, data_ ? &sample : nullptr);
    last_outputs.clear();
    for (const Tensor output : model.main().outputs()) last_outputs.push_back(held_value(output, trial));
    const std::size_t failures = trial.failure_count();
    if (!hand_over(std::move(trial))) return;
    if (count > most_held && options_.on_progress) options_.on_progress("comparing", index + 1, count);
    if (index > 0) continue;

    blank.seed = 1;
    std::optional<Trial> resized = record_resized(blank, evaluator, model, failures);
    if (!resized) continue;
    // The resized call stands for the second one, where nothing asks for more.
    if (!hand_over(std::move(*resized)) || (!is_stateful(model) && !data_ && !settings_.samples)) return;
  }
}

}  // namespace tflpipe
