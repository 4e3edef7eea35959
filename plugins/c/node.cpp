#include "node.h"

#include <algorithm>

namespace tflpipe::c {

std::int64_t rows_of(Tensor tensor) {
  const Shape& shape = tensor.shape();
  std::int64_t rows = 1;
  for (int axis = 0; axis < shape.rank() - 1 && rows == 1; ++axis) rows *= shape[axis];
  return std::max<std::int64_t>(rows, 1);
}

Node whole_node(Op op, std::function<std::string(Places&)> print) { return row_node(op, 1, {}, std::move(print)); }

Node row_node(Op op, std::int64_t rows, const std::vector<Tensor>& by_row, std::function<std::string(Places&)> print) {
  Node node{.op = op, .writes = op.outputs(), .rows = rows, .print = std::move(print)};
  for (const Tensor input : op.inputs()) {
    if (!input || input.is_constant() || input.is_variable()) continue;
    node.reads.push_back(std::ranges::count(by_row, input) > 0 ? Read::row_for_row(input, rows) : Read{input});
  }
  return node;
}

}  // namespace tflpipe::c
