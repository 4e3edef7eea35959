// RESIZE_NEAREST_NEIGHBOR and RESIZE_BILINEAR.

#include <fmt/core.h>

#include "operators.h"
#include "ops/copies.h"
#include "ops/image_lines.h"
#include "ops/loops.h"
#include "ops/resolved/sampling.h"

namespace tflpipe::c {
namespace {

Sampling sampling_along(Op op, int axis) {
  return Sampling::of(op).along(axis, op.input(0).shape(), op.output().shape());
}

std::string nearest_line(Op op, Source& source) {
  const Shape& shape = op.input(0).shape();
  const std::string rows = source.integers(sampling_along(op, 1).nearest());
  const std::string columns = source.integers(sampling_along(op, 2).nearest());
  return fmt::format("const {}* const row = image + {}[y] * {};\n", c_type(op.output().dtype()), rows,
                     shape[2] * shape[3]) +
         for_loop("x", fmt::to_string(op.output().shape()[2]),
                  move_statement(source, fmt::format("line + x * {}", shape[3]),
                                 fmt::format("row + {}[x] * {}", columns, shape[3]),
                                 shape[3] * bit_width(op.output().dtype()) / 8, true));
}

/// The names of two arrays: where the two neighbours of each cell start, and its weight for the second.
template <class Weight>
std::pair<std::string, std::string> neighbours_along(Op op, int axis, std::int64_t stride, Source& source) {
  const Sampling sampling = sampling_along(op, axis);
  std::vector<std::int64_t> starts;
  std::vector<Weight> weights;
  for (std::int64_t cell = 0; cell < sampling.to; ++cell) {
    const auto [low, high, offset] = sampling.between<Weight>(cell);
    starts.insert(starts.end(), {low * stride, high * stride});
    weights.push_back(offset);
  }
  return {source.integers(starts), source.constant(array_of<Weight>(weights))};
}

std::string bilinear_line(Op op, Source& source) {
  const Shape& shape = op.input(0).shape();
  const DType dtype = op.output().dtype();
  const auto neighbours = dtype == DType::Float32 ? neighbours_along<float> : neighbours_along<std::int32_t>;
  const auto [rows, downs] = neighbours(op, 1, shape[2] * shape[3], source);
  const auto [columns, rights] = neighbours(op, 2, shape[3], source);
  source.use("blend.h");
  return fmt::format("tp_bilinear_{0}(image + {1}[2 * y], image + {1}[2 * y + 1], {2}[y], {3}, {4}, line, {5}, {6});",
                     c_type(dtype), rows, downs, columns, rights, op.output().shape()[2], shape[3]);
}

void translate_resize(Op op, Program& program) {
  const DType dtype = op.output().dtype();
  const bool blends = op.is(OpCode::ResizeBilinear);
  if (!op.input(1).is_constant()) throw Unsupported("its size is not constant");
  if (dtype != DType::Float32 && dtype != DType::Int8 && dtype != DType::Int16 && (blends || dtype != DType::UInt8))
    throw Unsupported::type_of(op.output());
  program.add(image_lines_node(
      op, op.input(0), [=](Places& places) { return (blends ? bilinear_line : nearest_line)(op, places.source()); }));
}

}  // namespace

void add_resizes(Translations& table) {
  table[OpCode::ResizeNearestNeighbor] = table[OpCode::ResizeBilinear] = translate_resize;
}

}  // namespace tflpipe::c
