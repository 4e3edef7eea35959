// BATCH_MATMUL and FULLY_CONNECTED, where they are not layers with known weights.

#include <fmt/core.h>

#include "operators.h"
#include "ops/loops.h"
#include "ops/resolved/layers.h"
#include "targets/source.h"

namespace tflpipe::c {
namespace {

/// The sizes and steps of a `tp_matrices` of kernels/matmul.h.
struct Matrices {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  /// Whether the terms of a sum lie apart.
  bool a_is_transposed = false;
  bool b_is_transposed = false;
};

/// The matrices of a tensor, for each of the result's.
Operand stack_of(Tensor tensor, const Shape& result) {
  StridedView view = StridedView::of(tensor.shape().sizes());
  view.sizes.resize(view.sizes.size() - 2);
  view.strides.resize(view.sizes.size());
  return {tensor, view.broadcast_to(result.without(-1).without(-1).sizes())};
}

std::string product_fields(Op op, const ResolvedLayer& layer) {
  if (layer.sum_type == DType::Float32) {
    if (op.input(1).dtype() != DType::Float32) throw Unsupported("it quantises its input as it runs");
    return fmt::format(".min_float = {}, .max_float = {}", c_float(layer.real_clamp.min),
                       c_float(layer.real_clamp.max));
  }
  if (layer.output.multipliers.size() != 1)
    throw Unsupported("its weights have several scales, but are not one constant matrix");
  for (const Tensor factor : {op.input(0), op.input(1)}) {
    if (factor.dtype() != DType::Int8 && factor.dtype() != DType::Int16) throw Unsupported::type_of(factor);
  }
  const Tensor bias = op.input(2);
  return fmt::format(
      ".a_bits = {}, .b_bits = {}, .bias_bits = {}, .output_bits = {}, .is_wide = {:d}, .a_zero = {}, .b_zero = {},\n"
      "      .fraction = {}, .exponent = {}, .zero_point = {}, .min = {}, .max = {}",
      bit_width(op.input(0).dtype()), bit_width(op.input(1).dtype()), bias ? bit_width(bias.dtype()) : 0,
      bit_width(op.output().dtype()), layer.sum_type == DType::Int64, layer.data_zero_point, layer.weight_zero_point,
      layer.output.multiplier(0).fraction, layer.output.multiplier(0).exponent, layer.output.zero_point,
      layer.output.clamp.min, layer.output.clamp.max);
}

/// `stacks` are those of the two factors and the result.
void add_product_node(Op op, Program& program, const Matrices& each, const std::vector<Operand>& stacks) {
  if (each.depth == 0) throw Unsupported("its input is empty");
  const ResolvedLayer layer = resolve_layer(op);
  const std::string kernel = layer.sum_type == DType::Float32 ? "tp_matmul_float" : "tp_matmul_integer";
  const std::string body = fmt::format(
      "  static const tp_matrices matrices = {{\n"
      "      .rows = {}, .columns = {}, .depth = {}, .a_is_transposed = {:d}, .b_is_transposed = {:d},\n      {}}};\n"
      "  {}(&matrices, a, b, bias, out, scratch);\n",
      each.rows, each.columns, each.depth, each.a_is_transposed, each.b_is_transposed, product_fields(op, layer),
      kernel);
  Node node = whole_node(op, [=](Places& places) {
    places.source().use("matmul.h");
    const Loops loops(stacks, 1);
    return loops.around(
        fmt::format("{}({}, {}, {}, {}, {});",
                    places.source().routine(
                        kernel, "const void* a, const void* b, const void* bias, void* out, uint8_t* scratch", body),
                    loops.pointer(places, 0), loops.pointer(places, 1), op.input(2) ? places.start(op.input(2)) : "0",
                    loops.pointer(places, 2), places.scratch()));
  });
  if (layer.sum_type != DType::Float32) {
    const std::int64_t vector = each.depth * bit_width(op.input(0).dtype()) / 8;
    node.scratch = (4 * each.rows) + (vector * (1 + (each.a_is_transposed ? each.rows : 0)));
  }
  program.add(std::move(node));
}

void translate_matmul(Op op, Program& program) {
  const Shape& result = op.output().shape();
  const bool a_is_transposed = op.get(attr::adj_x);
  add_product_node(
      op, program,
      {result[-2], result[-1], op.input(0).shape()[a_is_transposed ? -2 : -1], a_is_transposed, !op.get(attr::adj_y)},
      {stack_of(op.input(0), result), stack_of(op.input(1), result), stack_of(op.output(), result)});
}

void translate_computed_dense(Op op, Program& program) {
  if (!op.get(attr::weights_format).empty()) throw Unsupported("its weights are shuffled");
  const Shape& weights = op.input(1).shape();
  add_product_node(op, program, {op.output().shape().element_count() / weights[0], weights[0], weights[1]},
                   {{op.input(0), {}}, {op.input(1), {}}, {op.output(), {}}});
}

bool is_dense_layer(Op op) {
  const Tensor weights = lowering::constant_behind(op.input(1));
  if (!weights || op.input(0).is_constant()) return false;
  if (op.is(OpCode::FullyConnected)) return !op.input(2) || lowering::constant_behind(op.input(2));
  const Shape& shape = weights.shape();
  const Quantization& scales = weights.quantization();
  return !op.get(attr::adj_x) && shape.element_count() == shape[-2] * shape[-1] &&
         (!scales.is_per_axis() || scales.axis == shape.normalize(op.get(attr::adj_y) ? -2 : -1));
}

}  // namespace

void add_matrix_products(Translations& table) {
  const Translation as_layer = table.at(OpCode::FullyConnected);
  table[OpCode::FullyConnected] = table[OpCode::BatchMatMul] = [as_layer](Op op, Program& program) {
    if (is_dense_layer(op)) as_layer(op, program);
    else if (op.is(OpCode::BatchMatMul)) translate_matmul(op, program);
    else translate_computed_dense(op, program);
  };
}

}  // namespace tflpipe::c
