#include <algorithm>

#include "tflpipe/facts.h"

namespace tflpipe {
namespace {

/// Counts are doubles until the end, so that absurd shapes saturate. They are exact up to 2^53.
double count(Tensor tensor) { return tensor ? static_cast<double>(tensor.shape().element_count()) : 0; }

std::int64_t saturated(double total) { return static_cast<std::int64_t>(std::min(total, 0x1p62)); }

/// How many vectors of `length` elements a tensor holds.
double rows(Tensor tensor, std::int64_t length) { return length > 0 ? count(tensor) / static_cast<double>(length) : 0; }

/// 0 where the tensor lacks the axis.
std::int64_t size_along(Tensor tensor, int axis) {
  const int rank = tensor ? tensor.shape().rank() : 0;
  return axis >= -rank && axis < rank ? tensor.shape()[axis] : 0;
}

/// Each step multiplies by each of the weight matrices once.
double recurrent_macs(Op op) {
  double per_step = 0;
  for (const Tensor input : op.inputs()) {
    if (input && input != op.input(0) && !input.is_variable() && input.shape().rank() == 2) per_step += count(input);
  }
  return rows(op.input(0), size_along(op.input(0), -1)) * per_step;
}

double count_macs(Op op) {
  if (const auto layout = weight_layout(op.code())) {
    const Tensor weights = op.input(layout->weights);
    // Every weight meets every output position; in a transposed convolution, every input position.
    if (op.is_any({OpCode::TransposeConv, OpCode::Conv3DTranspose})) {
      return rows(op.input(layout->data), size_along(weights, layout->input_channel_axis)) * count(weights);
    }
    return rows(op.output(), size_along(weights, layout->output_channel_axis)) * count(weights);
  }
  switch (op.code()) {
    case OpCode::BatchMatMul:
      return count(op.output()) * static_cast<double>(size_along(op.input(0), op.get(attr::adj_x) ? -2 : -1));
    case OpCode::BidirectionalSequenceLstm:
    case OpCode::BidirectionalSequenceRnn:
    case OpCode::Lstm:
    case OpCode::Rnn:
    case OpCode::Svdf:
    case OpCode::UnidirectionalSequenceLstm:
    case OpCode::UnidirectionalSequenceRnn: return recurrent_macs(op);
    default: return 0;
  }
}

}  // namespace

std::int64_t macs(Op op) { return saturated(count_macs(op)); }

std::int64_t macs(const Model& model) {
  double total = 0;
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) total += count_macs(op);
  }
  return saturated(total);
}

}  // namespace tflpipe
