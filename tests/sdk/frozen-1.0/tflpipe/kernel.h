#pragma once

// How to give an operator a meaning, so that models which use it can be evaluated and verified.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe {

/// What a shape rule is told. Both lists have one entry for each of the operator's inputs.
struct ShapeQuery {
  Op op;
  /// Use these rather than the shapes in the graph: the model may have been resized.
  std::span<const Shape> shapes;
  /// An entry is false where the value is not known. At run time all are known.
  std::span<const Array> values;
};

/// Gives one shape for each output, or nothing if they depend on values. Throws ModelError if the inputs do not fit.
using ShapeRule = std::function<std::optional<std::vector<Shape>>(const ShapeQuery& query)>;

/// Computes the outputs. They arrive allocated, with the shapes that the shape rule gave; if it gave none, the kernel
/// assigns them. An absent input is false. One kernel may run on several threads at once.
using Kernel = std::function<void(std::span<const Array> inputs, std::span<Array> outputs)>;

/// The meaning of a custom operator.
struct CustomOperator {
  ShapeRule shapes;
  /// Called once for each operator, to read options and pack weights. Throws NoKernelError for a form that it lacks.
  std::function<Kernel(Op op)> prepare;
  /// Set this unless the outputs depend on the inputs alone.
  bool has_effects = false;
};

}  // namespace tflpipe
