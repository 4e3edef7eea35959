#include "verify/counterexample.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "verify/hunt/contrast.h"

namespace tflpipe {
namespace {

Tensor tensor_named(Graph graph, const std::string& name) {
  const std::vector<Tensor> tensors = graph.tensors();
  const auto found = std::ranges::find(tensors, name, &Tensor::name);
  return found == tensors.end() ? Tensor() : *found;
}

/// What makes `result` from `sources`, with every operator that has effects.
Region::Side side_from(const std::vector<Tensor>& sources, Tensor result) {
  Region::Side side{result, {}, sources};
  std::unordered_set<Tensor> needed{result};
  const auto is_needed = [&](Tensor output) {
    return needed.contains(output) && std::ranges::count(sources, output) == 0;
  };
  const std::vector<Op> ops = result.graph().ops();
  for (const Op op : std::views::reverse(ops)) {
    if (!op.has_effects() && std::ranges::none_of(op.outputs(), is_needed)) continue;
    side.ops.push_back(op);
    for (const Tensor input : op.inputs()) needed.insert(input);
  }
  std::ranges::reverse(side.ops);
  return side;
}

}  // namespace

std::optional<std::string> difference_on(const Model& before, const Model& after, std::span<const NamedArray> given,
                                         bool is_exact) {
  Region::Values values;
  std::vector<Tensor> old_sources;
  for (const auto& [name, array] : given) {
    const Tensor tensor = old_sources.emplace_back(tensor_named(before.main(), name));
    if (!tensor || !fits(array, tensor.type()))
      throw UsageError(fmt::format("the graph has no tensor '{}' of type {}", printable(name),
                                   to_string(TensorType{array.dtype(), array.shape()})));
    values[tensor] = array;
  }
  for (const Tensor input : before.main().inputs()) {
    if (values.contains(input)) continue;
    values[input] = seeded_value(input, input.shape().fixed(), input.id());
    old_sources.push_back(input);
  }
  std::vector<Tensor> sources;
  for (const Tensor old : old_sources) {
    if (!sources.emplace_back(tensor_named(after.main(), old.name()))) return std::nullopt;
  }

  const Evaluator old_evaluator(before);
  const Evaluator evaluator(after);
  for (const Tensor was : before.main().outputs()) {
    const Tensor output = tensor_named(after.main(), was.name());
    if (!output) continue;
    const Region::Side old_side = side_from(old_sources, was);
    const Region::Side side = side_from(sources, output);
    hunt::Contrast contrast({old_side, old_evaluator}, {side, evaluator}, old_sources,
                            {.tolerance = {.steps = is_exact ? 0 : 1}, .is_exact = is_exact, .magnitude = 1});
    if (const auto difference = contrast.difference(values))
      return fmt::format("{} changed: {}", describe(output), *difference);
  }
  return std::nullopt;
}

}  // namespace tflpipe
