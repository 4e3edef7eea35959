#include "leeway.h"

#include <algorithm>
#include <cmath>

#include "ops/definition.h"
#include "state.h"
#include "targets/operands.h"
#include "tflpipe/facts.h"

namespace tflpipe::onnx {
namespace {

/// Whether an operator inside its subgraphs rounds to steps, after which the two may drift apart.
bool rounds_inside(Op op) {
  const auto is_quantized = [](Tensor tensor) { return tensor.type().is_quantized(); };
  return std::ranges::any_of(op.subgraphs(), [&](Graph graph) {
    return std::ranges::any_of(graph.tensors(), is_quantized) || std::ranges::any_of(graph.ops(), rounds_inside);
  });
}

/// LiteRT's signed kernels hold the distance between two samples in 1024ths of a cell, and its error adds up.
double cells_adrift(Op resize) {
  double cells = 0;
  for (const int axis : {1, 2}) {
    const Dim from = resize.input(0).shape().dim(axis);
    const Dim to = resize.output().shape().dim(axis);
    if (from.dynamic || to.dynamic) return 1;
    const int corners = resize.get(attr::align_corners) && to.size > 1 ? 1 : 0;
    const double distance = 1024.0 * static_cast<double>(from.size - corners) / static_cast<double>(to.size - corners);
    cells += (1 + (std::abs(distance - std::round(distance)) * static_cast<double>(to.size))) / 1024;
  }
  return cells;
}

Leeway leeway_in_steps(Op op, DType dtype) {
  const double range = std::ldexp(1.0, bit_width(dtype));
  // Rounding errors feed on each other. The file follows LiteRT's integer LSTM, and the evaluator TFLite Micro's.
  if (rounds_inside(op) || is_lstm(op)) return {.steps = range, .mean_steps = range / 64, .usual_steps = range / 64};
  // A float holds 24 bits.
  if (bit_width(dtype) > 16) return {512, 512};
  if (op.is(OpCode::ResizeBilinear))
    return {1 + std::ceil(range * cells_adrift(op)), 0.75 + (range * cells_adrift(op))};
  const bool is_recurrent = has_property(op, Property::Recurrent);
  const bool is_linear = (macs(op) > 0 && !is_recurrent) || has_trait(op, Trait::MovesData) ||
                         has_property(op, Property::Converts) || has_property(op, Property::AddsOperands) ||
                         has_property(op, Property::Averages);
  if (bit_width(dtype) == 8) return {.steps = is_recurrent ? 0.0 : is_linear ? 1.0 : 2.0};
  if (is_linear) return {.steps = 2, .mean_steps = 1};
  // LiteRT interpolates int16 functions in 512 pieces, which cannot follow a root or logarithm near zero.
  return {has_property(op, Property::NeedsPositive) ? range : range / 16, range / 256};
}

double relative_leeway(Op op, DType dtype, bool rounds_hybrid_inputs) {
  if (rounds_inside(op)) return 0.25;
  // Where data is rounded to 8 bits as the operator runs, a tie may fall either way.
  if (targets::is_hybrid(op)) return rounds_hybrid_inputs ? has_property(op, Property::Recurrent) ? 0.1 : 0.02 : 0.25;
  if (bit_width(dtype) == 16) return 0x1p-7;
  // Each term of a float32 sum may be rounded the same way.
  if (has_property(op, Property::Accumulates) || has_property(op, Property::Averages)) {
    const std::int64_t terms = op.input(0).shape().element_count() / (op.output().shape().element_count() + 1);
    return op.input(0).shape().is_static() ? 1e-3 + (static_cast<double>(terms) * 0x1p-24) : 1e-2;
  }
  return has_property(op, Property::Recurrent) || !op.subgraphs().empty() ? 1e-3 : 0;
}

}  // namespace

Leeway leeway_of(Tensor result, bool rounds_hybrid_inputs) {
  const Op op = result.producer();
  if (!op) return {};
  // The mean of no floats is NaN in LiteRT, and 0 in the evaluator.
  if (op.is(OpCode::Mean) && op.input(0).shape().element_count() == 0) return {.largest = -1};
  if (is_float(result.dtype())) return {.relative = relative_leeway(op, result.dtype(), rounds_hybrid_inputs)};
  return result.type().is_quantized() || op.is(OpCode::ResizeBilinear) ? leeway_in_steps(op, result.dtype()) : Leeway{};
}

}  // namespace tflpipe::onnx
