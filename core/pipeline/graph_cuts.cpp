#include "pipeline/graph_cuts.h"

#include <algorithm>
#include <unordered_set>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "verify/hunt/small_shapes.h"
#include "verify/region.h"

namespace tflpipe {
namespace {

// Operators with effects go too, unless a result of theirs is read.
void remove_all_unused(Graph graph) {
  std::vector<Op> ops = graph.ops();
  std::ranges::reverse(ops);
  for (const Op op : ops) {
    if (std::ranges::none_of(op.outputs(), &Tensor::use_count)) graph.remove(op);
  }
  std::vector<Tensor> inputs = graph.inputs();
  std::erase_if(inputs, [](Tensor input) { return input.uses().empty() && !input.is_graph_output(); });
  graph.set_inputs(inputs);
  graph.remove_dead_code();
}

Model cut_to_outputs(std::span<const Tensor> sources, std::vector<Tensor> outputs) {
  Model model = outputs.front().graph().model();
  for (Tensor& output : outputs) output = model.counterpart(output);
  const Graph graph = outputs.front().graph();
  model.set_signatures({});
  model.set_metadata({});
  model.set_main(graph);
  graph.set_outputs(outputs);
  for (const Tensor old : sources) {
    const Tensor source = model.counterpart(old);
    const Op producer = source.producer();
    if (!producer) continue;
    const std::vector<Tensor> results = producer.outputs();
    producer.set_output(static_cast<int>(std::ranges::find(results, source) - results.begin()),
                        graph.add_tensor(source.type()));
    graph.add_input(source);
  }
  remove_all_unused(graph);
  model.remove_unused_graphs();
  return model;
}

}  // namespace

void give_distinct_names(Model& model) {
  for (const Graph graph : model.graphs()) {
    std::unordered_set<std::string> taken{""};
    for (const Tensor tensor : graph.tensors()) {
      while (!taken.insert(tensor.name()).second) tensor.set_name(tensor.name() + '_' + std::to_string(tensor.id()));
    }
  }
}

Model cut_between(std::span<const Tensor> sources, Tensor result) { return cut_to_outputs(sources, {result}); }

std::vector<Tensor> further_back(std::vector<Tensor> tensors, int steps) {
  VaryingTensors varying;
  for (; steps > 0; --steps) {
    std::vector<Tensor> earlier;
    for (const Tensor tensor : tensors) {
      for (const Tensor input : tensor.producer() ? tensor.producer().inputs() : std::vector{tensor}) {
        if (input && varying.contains(input) && std::ranges::count(earlier, input) == 0) earlier.push_back(input);
      }
    }
    tensors = std::move(earlier);
  }
  return tensors;
}

std::vector<Model> smaller_graphs(const Model& model) {
  const Graph graph = model.main();
  VaryingTensors varying;
  std::vector<Model> models;
  for (const bool is_end : {true, false}) {
    for (const Op op : graph.ops()) {
      const Tensor tensor = op.output();
      if (!tensor || !varying.contains(tensor) || (!is_end && tensor.is_graph_output()) || graph.outputs().empty())
        continue;
      Model cut = is_end ? cut_between({}, tensor) : cut_to_outputs({&tensor, 1}, graph.outputs());
      if (cut.main().op_count() < graph.op_count()) models.push_back(std::move(cut));
    }
  }
  return models;
}

std::optional<Model> with_small_inputs(const Model& model, std::int64_t size) {
  Model small = model;
  const Graph graph = small.main();
  VaryingTensors varying;
  const hunt::SmallShapes shapes(graph.ops(), [&](Tensor tensor) { return varying.contains(tensor); });
  bool has_shrunk = false;
  for (const Tensor input : graph.inputs()) {
    const Shape shape = shapes.of(input.shape(), size, false);
    if (!input.shape().is_static() || shape == input.shape()) continue;
    input.set_shape(shape);
    has_shrunk = true;
  }
  try {
    for (const Op op : has_shrunk ? graph.ops() : std::vector<Op>{}) {
      const auto results = output_shapes(op);
      if (!results) return std::nullopt;
      for (int index = 0; index < op.output_count(); ++index) op.output(index).set_shape(results->at(index));
    }
  } catch (const ModelError&) {
    return std::nullopt;
  }
  return has_shrunk ? std::optional(std::move(small)) : std::nullopt;
}

}  // namespace tflpipe
