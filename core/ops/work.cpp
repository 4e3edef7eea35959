#include "ops/work.h"

#include <algorithm>

#include "ops/definition.h"

namespace tflpipe {
namespace {

/// An operand's shape, or null if it is absent.
using Operand = const Shape*;

/// Counts are doubles until the end, so that absurd shapes saturate. They are exact up to 2^53.
double count(Operand shape) { return shape != nullptr ? static_cast<double>(shape->element_count()) : 0; }

std::int64_t saturated(double total) { return static_cast<std::int64_t>(std::min(total, 0x1p62)); }

/// How many vectors of `length` elements a tensor holds.
double rows(Operand shape, std::int64_t length) { return length > 0 ? count(shape) / static_cast<double>(length) : 0; }

/// 0 where the tensor lacks the axis.
std::int64_t size_along(Operand shape, int axis) {
  const int rank = shape != nullptr ? shape->rank() : 0;
  return axis >= -rank && axis < rank ? (*shape)[axis] : 0;
}

Operand shape_of(Tensor tensor, std::span<const Shape> given, int index) {
  if (!tensor) return nullptr;
  return given.empty() ? &tensor.shape() : &given[index];
}

double count_macs(const SizedOp& call) {
  const MacRule rule = definition_of(call.op.code()).macs;
  return rule != nullptr ? rule(call) : 0;
}

/// The cells that windows visit one by one, whether or not a weight meets them there.
double count_taps(const SizedOp& call) {
  const auto window = window_of(call.op);
  if (!window || call.op.is(OpCode::TransposeConv)) return 0;
  const auto visited = [&](const Window& side, int axis) {
    return static_cast<double>(std::min(side.size, size_along(call.input(0), axis)));
  };
  return rows(call.output(), size_along(call.output(), 3)) * visited(window->height, 1) * visited(window->width, 2) *
         static_cast<double>(size_along(call.input(0), 3));
}

}  // namespace

const Shape* SizedOp::input(int index) const { return shape_of(op.input(index), inputs, index); }

const Shape* SizedOp::output() const { return shape_of(op.output(), outputs, 0); }

double macs_by_output(const SizedOp& call) {
  const WeightLayout layout = *weight_layout(call.op.code());
  const Operand weights = call.input(layout.weights);
  return rows(call.output(), size_along(weights, layout.output_channel_axis)) * count(weights);
}

double macs_by_input(const SizedOp& call) {
  const WeightLayout layout = *weight_layout(call.op.code());
  const Operand weights = call.input(layout.weights);
  return rows(call.input(layout.data), size_along(weights, layout.input_channel_axis)) * count(weights);
}

double matrix_product_macs(const SizedOp& call) {
  return count(call.output()) * static_cast<double>(size_along(call.input(0), call.op.get(attr::adj_x) ? -2 : -1));
}

double recurrent_macs(const SizedOp& call) {
  double per_step = 0;
  for (int index = 1; index < call.op.input_count(); ++index) {
    const Operand input = call.input(index);
    if (input != nullptr && !call.op.input(index).is_variable() && input->rank() == 2) per_step += count(input);
  }
  return rows(call.input(0), size_along(call.input(0), -1)) * per_step;
}

std::int64_t macs(Op op) { return saturated(count_macs({op})); }

std::int64_t macs(const Model& model) {
  double total = 0;
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) total += count_macs({op});
  }
  return saturated(total);
}

double work_of(Op op, std::span<const Shape> inputs, std::span<const Shape> outputs) {
  // An order of magnitude: one AVX2 instruction does 16 integer multiply-accumulates, and scalar code takes at least
  // one for each element.
  constexpr double per_element = 16;
  const SizedOp call{op, inputs, outputs};
  double elements = count_taps(call);
  // Of a constant, such as a table of embeddings, only a small part may be read.
  for (int index = 0; index < op.input_count(); ++index)
    elements += op.input(index).is_constant() ? 0 : count(call.input(index));
  for (const Shape& shape : outputs) elements += count(&shape);
  return count_macs(call) + (per_element * elements);
}

}  // namespace tflpipe
