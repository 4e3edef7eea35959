#pragma once

#include "interface.h"
#include "mend.h"

namespace tflpipe::edit {

/// Gives a graph's inputs new static shapes, and every later tensor the shape that follows, mending operators on the
/// way. For an open resizing the shapes are only a trial: the mends stay, and the stored shapes do not change.
/// Throws ModelError that names the operator which cannot follow.
void resize(PassContext& context, Graph graph, const std::vector<Shape>& inputs, const Resizing& resizing);

/// The same with no mending, for shapes that the graph already suits. They may be dynamic.
void set_shapes(Graph graph, const std::vector<Shape>& inputs);

}  // namespace tflpipe::edit
