#include "ops/call_sizes.h"

#include <algorithm>

#include "tflpipe/error.h"
#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

void size_dynamic_dimensions(Graph graph) try {
  std::vector<Tensor> dynamic = graph.tensors();
  std::erase_if(dynamic, [](Tensor tensor) { return !tensor.producer() || tensor.shape().is_static(); });
  if (dynamic.empty()) return;
  const std::vector<InferredTensor> inferred = infer_shapes(graph);
  for (const Tensor tensor : dynamic) {
    const std::optional<Shape>& real = inferred[tensor.id()].shape;
    Shape shape = tensor.shape();
    if (!real || real->rank() != shape.rank() || real->element_count() == 0) continue;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape.dim(axis).dynamic) shape = shape.with(axis, {(*real)[axis], true});
    }
    if (shape.sizes() != tensor.shape().sizes()) tensor.set_shape(shape);
  }
} catch (const ModelError&) {
  // A malformed model is still shown, at the sizes that it stores.
  return;
}

}  // namespace

bool has_dynamic_sizes(const Model& model) {
  return !std::ranges::all_of(model.graphs(), [](Graph graph) {
    return std::ranges::all_of(graph.tensors(), &Shape::is_static, &Tensor::shape);
  });
}

Model at_call_sizes(Model model) {
  std::ranges::for_each(model.graphs(), size_dynamic_dimensions);
  return model;
}

}  // namespace tflpipe
