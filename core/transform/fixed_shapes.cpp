#include "transform/fixed_shapes.h"

#include <algorithm>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe::targets {
namespace {

bool has_placeholder_size(Tensor input) {
  const Shape& shape = input.shape();
  return !shape.has_rank() ||
         (shape.rank() > 1 && std::count(shape.dims().begin() + 1, shape.dims().end(), Dim(1, true)) > 0);
}

bool runs_at_present_sizes(Graph graph) {
  try {
    infer_shapes(graph);
  } catch (const ModelError&) {
    return false;
  }
  return true;
}

bool fold_elements(Tensor tensor, const std::vector<Dim>& elements) {
  const bool counts = tensor.dtype() == DType::Int32 || tensor.dtype() == DType::Int64;
  if (!counts || tensor.uses().empty() || std::ranges::any_of(elements, &Dim::dynamic)) return false;
  std::vector<std::int64_t> values;
  values.reserve(elements.size());
  for (const Dim element : elements) values.push_back(element.size);
  const Array value = Array::from_ints(tensor.dtype(), tensor.shape().fixed(), values);
  tensor.replace_reads_with(tensor.graph().add_constant(value, tensor.quantization()));
  return true;
}

}  // namespace

int settle_shapes(Graph graph, bool fix_inputs) {
  if (std::ranges::any_of(graph.inputs(), has_placeholder_size) || !runs_at_present_sizes(graph)) return 0;
  int changes = 0;
  const auto reshape = [&](Tensor tensor, const Shape& shape) {
    if (shape == tensor.shape()) return;
    tensor.set_shape(shape);
    ++changes;
  };
  for (const Tensor input : graph.inputs()) {
    if (fix_inputs) reshape(input, input.shape().fixed());
  }
  const std::vector<InferredTensor> inferred = infer_shapes(graph);
  for (const Op op : graph.ops()) {
    for (const Tensor output : op.outputs()) {
      const auto& [shape, elements] = inferred[output.id()];
      if (!shape || !shape->is_static()) continue;
      reshape(output, *shape);
      if (elements && fold_elements(output, *elements)) ++changes;
    }
  }
  if (changes > 0) graph.remove_dead_code();
  return changes;
}

}  // namespace tflpipe::targets
