#include "verify/trial.h"

#include <algorithm>
#include <unordered_map>

#include "tflpipe/samples.h"
#include "verify/eval/prepared_op.h"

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
    if (tensor.producer()) graphs_run_.insert(tensor.graph().id());
    if ((seed % 2 == 0 && value(tensor)) || (keeps && !keeps(tensor))) return;
    room -= std::ssize(seen.bytes()) - std::ssize(value(tensor).bytes());
    if (room < 0) throw OutOfRoom();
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

Sizes representative_sizes(Graph graph) {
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

}  // namespace tflpipe
