// GATHER.

#include <fmt/core.h>

#include <algorithm>

#include "operators.h"
#include "ops/copies.h"
#include "ops/loops.h"

namespace tflpipe::c {
namespace {

std::int64_t elements_between(const Shape& shape, int first, int end) {
  std::int64_t count = 1;
  for (int axis = first; axis < end; ++axis) count *= shape[axis];
  return count;
}

void translate_gather(Op op, Program& program) {
  const Tensor data = op.input(0);
  const Tensor indices = op.input(1);
  const Tensor output = op.output();
  if (data.dtype() != output.dtype() || data.dtype() == DType::Complex64) throw Unsupported::type_of(data);
  if (!is_integer(indices.dtype())) throw Unsupported::type_of(indices);
  c_type(data.dtype());
  const int axis = data.shape().normalize(op.get(attr::axis));
  const int batch_axes = op.get(attr::batch_dims) + (op.get(attr::batch_dims) < 0 ? indices.shape().rank() : 0);
  const std::int64_t size = data.shape()[axis];
  const std::int64_t inner = elements_between(data.shape(), axis + 1, data.shape().rank());
  const auto is_outside = [&](std::int64_t index) { return index < 0 || index >= size; };
  if (indices.is_constant() && std::ranges::any_of(indices.value().to_ints(), is_outside))
    throw Unsupported("an index is out of range");

  const std::int64_t outer = elements_between(data.shape(), batch_axes, axis);
  const std::int64_t picks = elements_between(indices.shape(), batch_axes, indices.shape().rank());
  const StridedView::Ints sizes{elements_between(data.shape(), 0, batch_axes), outer, picks};
  const std::vector<Operand> operands{{output, {sizes, {outer * picks * inner, picks * inner, inner}}},
                                      {data, {sizes, {outer * size * inner, size * inner, 0}}},
                                      {indices, {sizes, {picks, 0, 1}}}};
  const std::int64_t rows = operands[0].goes_by_row(rows_of(output)) ? rows_of(output) : 1;
  Node node{.op = op, .reads = {operands[1].read(rows), operands[2].read(rows)}, .writes = {output}, .rows = rows};
  node.can_fail = !indices.is_constant();
  node.print = [=](Places& places) {
    const Loops loops(operands, rows);
    return loops.around(
        fmt::format("const int64_t index = *({});\n{}{}", loops.pointer(places, 2),
                    indices.is_constant() ? "" : fmt::format("if (index < 0 || index >= {}) return 1;\n", size),
                    move_statement(places.source(), loops.pointer(places, 0),
                                   fmt::format("{} + (int32_t)index * {}", loops.pointer(places, 1), inner),
                                   inner * bit_width(data.dtype()) / 8, true)));
  };
  program.add(std::move(node));
}

}  // namespace

void add_gathers(Translations& table) { table[OpCode::Gather] = translate_gather; }

}  // namespace tflpipe::c
