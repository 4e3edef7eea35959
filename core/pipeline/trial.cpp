#include "pipeline/trial.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "eval/prepared_op.h"
#include "pipeline/model_change.h"
#include "tflpipe/error.h"

namespace tflpipe {
namespace {

std::uint64_t seed_for(std::uint64_t trial, int graph, int place) {
  return (trial << 48) ^ (static_cast<std::uint64_t>(graph) << 32) ^ place;
}

Array made_up_value(Tensor tensor, const Shape& shape, std::uint64_t seed, float spread = 1) {
  // Values are drawn at their widest.
  eval::check_tensor_size(is_float(tensor.dtype()) ? DType::Float32 : DType::Int64, shape);
  return seeded_value(tensor, shape, seed, spread);
}

std::vector<Shape> input_shapes(const Model& model, Sizes sizes) {
  std::vector<Shape> shapes;
  for (const Graph graph : entry_graphs(model)) {
    for (const Tensor input : graph.inputs()) shapes.push_back(sized(input.shape(), sizes));
  }
  return shapes;
}

[[noreturn]] void refuse_for_memory() {
  throw ModelError("the tensors to compare take more than `memory` in the pipeline's verify block allows");
}

/// What a trial will hold, if the file's shapes are true.
double stored_bytes(const Model& model) {
  double bytes = 0;
  for (const Graph graph : model.graphs()) {
    for (const Tensor tensor : graph.tensors()) {
      if (tensor.producer() || tensor.is_graph_input()) bytes += static_cast<double>(tensor.type().byte_size());
    }
  }
  return bytes;
}

bool was_run(const Trial& trial, Graph graph) {
  const std::vector<Op> ops = graph.ops();
  return std::ranges::any_of(ops, [&](Op op) { return op.output() && trial.value(op.output()); });
}

Trial record_call(Evaluator& evaluator, const Model& model, std::uint64_t seed, Sizes sizes,
                  const std::vector<Array>* main_inputs, std::int64_t room) {
  // Wider noise in every other trial reaches the limits of activations such as RELU6.
  const float spread = seed % 2 == 0 ? 1 : 4;
  Trial trial;
  trial.seed = seed;
  trial.resized = sizes != Sizes::Stored;
  trial.room = room;
  const std::vector<Graph> entries = entry_graphs(model);
  for (const Graph graph : entries) {
    trial.record(
        evaluator, graph,
        graph == model.main() && main_inputs != nullptr ? *main_inputs : seeded_inputs(graph, seed, sizes, spread));
  }
  for (const Graph graph : model.graphs()) {
    if (std::ranges::count(entries, graph) > 0 || was_run(trial, graph)) continue;
    // A branch that was not taken, on state of its own.
    Evaluator apart = evaluator.fork();
    trial.record(apart, graph, seeded_inputs(graph, seed, Sizes::Stored, spread));
  }
  return trial;
}

// Many models that claim a dynamic batch cannot run with another, and then only the stored size binds a pass. Of the
// sizes that run, the first that leaves nothing unknown or empty is taken, or else the one that leaves the least.
std::optional<Trial> record_resized(const Evaluator& evaluator, const Model& model, std::size_t usual_failures,
                                    std::int64_t room) {
  const auto flaws = [](const Trial& trial) { return trial.failure_count() + trial.empty_count(); };
  std::vector<std::vector<Shape>> tried{input_shapes(model, Sizes::Stored)};
  std::optional<Trial> best;
  for (const Sizes sizes : other_sizes) {
    if (best && flaws(*best) == 0) break;
    try {
      if (std::ranges::count(tried, input_shapes(model, sizes)) > 0) continue;
      tried.push_back(input_shapes(model, sizes));
      Evaluator apart = evaluator.fork();
      Trial trial = record_call(apart, model, 1, sizes, nullptr, best ? best->room : room);
      trial.room += best ? room - best->room : 0;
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

const Array& Trial::value(int graph, int tensor) const {
  static const Array none;
  const auto values = values_.find(graph);
  return values != values_.end() && tensor < std::ssize(values->second) ? values->second[tensor] : none;
}

void Trial::set(Tensor tensor, Array value) {
  std::vector<Array>& values = values_[tensor.graph().id()];
  if (tensor.id() >= std::ssize(values)) values.resize(tensor.graph().tensor_id_limit());
  values[tensor.id()] = std::move(value);
}

void Trial::keep_only(const Model& model) {
  for (auto& [graph_id, values] : values_) {
    const Graph graph = model.graph(graph_id);
    for (int id = 0; id < std::ssize(values); ++id) {
      if (values[id] && !(graph && graph.tensor(id))) values[id] = {};
    }
  }
}

std::size_t Trial::empty_count() const {
  std::size_t count = 0;
  for (const auto& [graph, values] : values_)
    count += std::ranges::count_if(values, [](const Array& value) { return value && value.size() == 0; });
  return count;
}

const std::string* Trial::failure(Op op) const {
  const auto found = failures_.find({op.graph().id(), op.id()});
  return found == failures_.end() ? nullptr : &found->second;
}

void Trial::set_failure(Op op, std::string reason) {
  failures_.emplace(std::pair(op.graph().id(), op.id()), std::move(reason));
}

std::vector<Array> Trial::stand_ins(Op op) const {
  std::vector<Array> results;
  for (const Tensor output : op.outputs()) {
    const int place = ((op.id() + 1) << 8) + static_cast<int>(results.size());
    results.push_back(made_up_value(output, output.shape().fixed(), seed_for(seed, op.graph().id(), place)));
  }
  return results;
}

void Trial::record(Evaluator& evaluator, Graph graph, std::span<const Array> inputs) {
  // Noise may never meet a loop's condition, so it gets less patience than the user's own input does.
  constexpr int most_calls = 10'000;
  std::unordered_map<Tensor, int> calls;
  const auto observe = [&](Tensor tensor, const Array& seen) {
    if (!tensor.producer() && ++calls[tensor] > most_calls)
      throw ModelError("it runs a subgraph more than " + std::to_string(most_calls) + " times");
    if (seed % 2 == 0 && value(tensor)) return;
    room -= std::ssize(seen.bytes()) - std::ssize(value(tensor).bytes());
    if (room < 0) refuse_for_memory();
    set(tensor, seen);
  };
  const auto substitute = [&](Op op, const std::string& reason) {
    set_failure(op, reason);
    return stand_ins(op);
  };
  evaluator.run(graph, inputs, {observe, substitute});
}

std::vector<Array> seeded_inputs(Graph graph, std::uint64_t seed, Sizes sizes, float spread) {
  std::vector<Array> inputs;
  for (const Tensor input : graph.inputs()) {
    inputs.push_back(made_up_value(input, sized(input.shape(), sizes),
                                   seed_for(seed, graph.id(), static_cast<int>(inputs.size())), spread));
  }
  return inputs;
}

Sizes telling_sizes(Graph graph) {
  const auto grows = [](Tensor input) {
    return sized(input.shape(), Sizes::PictureInOneBatch) != sized(input.shape(), Sizes::Stored);
  };
  if (std::ranges::none_of(graph.inputs(), grows)) return Sizes::Stored;
  for (const Sizes sizes : {Sizes::PictureInOneBatch, Sizes::LargeInOneBatch}) {
    try {
      if (std::ranges::all_of(Evaluator(graph.model()).run(graph, seeded_inputs(graph, 0, sizes)), &Array::size))
        return sizes;
    } catch (const ModelError&) {
      continue;
    }
  }
  return Sizes::Stored;
}

std::vector<Trial> record_trials(const Model& model, const VerifySettings& settings) {
  constexpr std::int64_t most_held = 16;
  const bool stateful = is_stateful(model);
  std::optional<Samples> data;
  if (settings.data) data.emplace(settings.data->path, model.main(), settings.scaling);
  const std::int64_t count =
      std::clamp<std::int64_t>(settings.samples.value_or(data ? 4 : 2), stateful ? 3 : 1, most_held);

  std::int64_t room = settings.memory.bytes;
  if (stored_bytes(model) * static_cast<double>(count) > static_cast<double>(room)) refuse_for_memory();

  Evaluator evaluator(model);
  std::vector<Trial> trials;
  bool has_resized = false;
  for (std::int64_t index = 0; index < count; ++index) {
    const std::vector<Array> sample = data ? (*data)[index % data->size()] : std::vector<Array>{};
    trials.push_back(record_call(evaluator, model, index, Sizes::Stored, data ? &sample : nullptr, room));
    room = trials.back().room;
    if (index > 0) continue;
    if (auto other_size = record_resized(evaluator, model, trials[0].failure_count(), room)) {
      room = other_size->room;
      trials.insert(trials.begin(), std::move(*other_size));
      has_resized = true;
    }
    // The resized call stands for the second one, where nothing asks for more.
    if (has_resized && !stateful && !data && !settings.samples) break;
  }
  return trials;
}

}  // namespace tflpipe
