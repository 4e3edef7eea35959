// Shapes of the operators that the evaluator runs itself: calls of subgraphs, variables and hash tables.

#include <algorithm>

#include "ops/conditions.h"
#include "ops/tensor/operands.h"

namespace tflpipe::tensor_ops {
namespace {

std::vector<Shape> shapes_of(const std::vector<Tensor>& tensors) {
  std::vector<Shape> shapes;
  shapes.reserve(tensors.size());
  for (const Tensor tensor : tensors) shapes.push_back(tensor.shape());
  return shapes;
}

/// The shapes that a subgraph stores hold only for the arguments that it stores.
Shapes results_of(Graph callee, std::span<const Shape> arguments) {
  if (!callee || !std::ranges::equal(shapes_of(callee.inputs()), arguments)) return std::nullopt;
  return shapes_of(callee.outputs());
}

/// Leaves unknown each result that the two do not agree on.
Shapes agreed(Shapes a, const Shapes& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  for (std::size_t index = 0; index < a->size(); ++index) {
    if ((*a)[index] != (*b)[index] || !(*a)[index].is_static()) (*a)[index] = Shape::unranked();
  }
  return a;
}

Shapes if_shapes(const ShapeQuery& query) {
  const auto branch = [&](Attr<int> key) { return results_of(query.op.subgraph(key), query.shapes.subspan(1)); };
  return agreed(branch(attr::then_subgraph), branch(attr::else_subgraph));
}

Shapes while_shapes(const ShapeQuery& query) {
  return agreed(std::vector(query.shapes.begin(), query.shapes.end()),
                results_of(query.op.subgraph(attr::body_subgraph), query.shapes));
}

Shapes composite_shapes(const ShapeQuery& query) {
  return results_of(query.op.subgraph(attr::decomposition_subgraph), query.shapes);
}

/// What comes from state does not follow from the operands.
Shapes stored_shapes(const ShapeQuery& query) { return shapes_of(query.op.outputs()); }

Shape keys_shape(const ShapeQuery& query) { return query.shapes[1]; }

}  // namespace

void define_calls(const DefineOp& define) {
  define(OpCode::If, shapes_only({1}, if_shapes), Data{.all_from = 1}, Version{1, "1.15.0"});
  define(OpCode::While, shapes_only({0}, while_shapes), Version{1, "1.15.0"});
  define(OpCode::StablehloComposite, shapes_only({0}, composite_shapes), Version{1, "2.17.0"});
  define(OpCode::HashtableFind, shapes_only({3}, keys_shape), ReadsResource, Version{1, "2.5.0"});
  define(OpCode::AssignVariable, shapes_only({0}, stored_shapes), Data{{1}}, WritesResource, Version{1, "2.6.0"});
  define(OpCode::CallOnce, shapes_only({0}, stored_shapes), Version{1, "2.5.0"});
  define(OpCode::Hashtable, shapes_only({0}, stored_shapes), NamesResource, Version{1, "2.5.0"});
  define(OpCode::HashtableImport, shapes_only({0}, stored_shapes), WritesResource, Version{1, "2.5.0"});
  define(OpCode::HashtableSize, shapes_only({0}, stored_shapes), ReadsResource, Version{1, "2.5.0"});
  define(OpCode::ReadVariable, shapes_only({0}, stored_shapes), Data{}, ReadsResource, Version{1, "2.6.0"});
  define(OpCode::VarHandle, shapes_only({0}, stored_shapes), NamesResource, Version{1, "2.6.0"});
}

}  // namespace tflpipe::tensor_ops
