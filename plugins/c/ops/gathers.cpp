// GATHER, GATHER_ND and DYNAMIC_UPDATE_SLICE, which find their places as the model runs.

#include <fmt/format.h>

#include <algorithm>

#include "operators.h"
#include "ops/copies.h"
#include "ops/loops.h"
#include "tflpipe/facts.h"

namespace tflpipe::c {
namespace {

std::int64_t elements_between(const Shape& shape, int first, int end) {
  std::int64_t count = 1;
  for (int axis = first; axis < end; ++axis) count *= shape[axis];
  return count;
}

void check_types(Op op, Tensor indices) {
  for (const int index : data_inputs(op)) {
    const Tensor data = op.input(index);
    c_type(data.dtype());
    if (data.dtype() != op.output().dtype() || data.dtype() == DType::Complex64) throw Unsupported::type_of(data);
  }
  if (!is_integer(indices.dtype())) throw Unsupported::type_of(indices);
}

void translate_gather(Op op, Program& program) {
  const Tensor data = op.input(0);
  const Tensor indices = op.input(1);
  const Tensor output = op.output();
  check_types(op, indices);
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

void translate_gather_nd(Op op, Program& program) {
  const Shape& shape = op.input(0).shape();
  const Tensor indices = op.input(1);
  check_types(op, indices);
  const auto depth = static_cast<int>(indices.shape()[-1]);
  const std::int64_t inner = elements_between(shape, depth, shape.rank());
  Node node = whole_node(op, [=](Places& places) {
    std::string text = "int64_t place = 0;\n";
    for (int axis = 0; axis < depth; ++axis) {
      const std::string index = fmt::format("(int64_t){}[i * {} + {}]", places.start(indices), depth, axis);
      text += fmt::format("if ((uint64_t){0} >= {1}) return 1;\nplace = place * {1} + {0};\n", index, shape[axis]);
    }
    return for_loop("i", fmt::to_string(op.output().shape().element_count() / inner),
                    text + move_statement(places.source(), fmt::format("{} + i * {}", places.start(op.output()), inner),
                                          fmt::format("{} + (int32_t)place * {}", places.start(op.input(0)), inner),
                                          inner * bit_width(op.output().dtype()) / 8, true));
  });
  node.can_fail = true;
  program.add(std::move(node));
}

/// A box that would stick out is pushed back in.
void translate_update(Op op, Program& program) {
  const Tensor update = op.input(1);
  const Tensor output = op.output();
  check_types(op, op.input(2));
  if (op.input(2).shape().element_count() != output.shape().rank()) throw Unsupported("it lacks a start for each axis");
  program.add(whole_node(op, [=](Places& places) {
    Source& source = places.source();
    StridedView box = StridedView::of(output.shape().sizes());
    box.sizes = update.shape().sizes();
    std::string text =
        move_statement(source, places.start(output), places.start(op.input(0)), output.type().byte_size());
    if (box.is_empty()) return text;
    text += "\nint32_t corner = 0;\n";
    for (int axis = 0; axis < output.shape().rank(); ++axis) {
      text += fmt::format("corner += (int32_t)({0}[{1}] < 1 ? 0 : {0}[{1}] > {2} ? {2} : {0}[{1}]) * {3};\n",
                          places.start(op.input(2)), axis, output.shape()[axis] - box.sizes[axis], box.strides[axis]);
    }
    Loops loops({{output, box}, Operand::whole(update)}, 1);
    const std::int64_t run =
        !loops.axes().empty() && loops.axes().back().strides[0] == 1 ? loops.take_innermost(1).size : 1;
    return text + loops.around(move_statement(source, loops.pointer(places, 0) + " + corner", loops.pointer(places, 1),
                                              run * bit_width(output.dtype()) / 8, true));
  }));
}

}  // namespace

void add_gathers(Translations& table) {
  table[OpCode::Gather] = translate_gather;
  table[OpCode::GatherNd] = translate_gather_nd;
  table[OpCode::DynamicUpdateSlice] = translate_update;
}

}  // namespace tflpipe::c
