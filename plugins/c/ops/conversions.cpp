// QUANTIZE, DEQUANTIZE and CAST.

#include <fmt/core.h>

#include "operators.h"
#include "ops/elementwise.h"

namespace tflpipe::c {
namespace {

Formula conversion_formula(Op op) {
  const ResolvedConversion by = resolve_conversion(op);
  const DType from = op.input(0).dtype();
  if (op.output().dtype() == DType::Float32) {
    return {.element = fmt::format("{} * (float)tp_add({{0}}, {})", c_float(by.scale), -by.input_zero_point)};
  }
  if (from != DType::Float32) return rescaling_formula("tp_requantized", by.input_zero_point, by.multiplier, by.output);
  if (op.output().dtype() == DType::Int32) throw Unsupported::type_of(op.output());
  return {"functions.h", fmt::format("tp_clamp(tp_nearest_step({{0}} / {}) + {}, {}, {})", c_float(by.scale),
                                     by.output.zero_point, by.output.clamp.min, by.output.clamp.max)};
}

Formula cast_formula(Op op) {
  const DType from = op.input(0).dtype();
  const DType to = op.output().dtype();
  if (to == DType::Bool) return {.element = "{0} != 0"};
  if (from != DType::Float32 || to == DType::Float32) return {.element = "{0}"};
  if (to == DType::Int64) return {"functions.h", "TP_TRUNCATED(int64_t, {0}, INT64_MIN, INT64_MAX)"};
  return {"functions.h",
          fmt::format("TP_TRUNCATED({}, {{0}}, {}, {})", c_type(to), range_of(to).min, range_of(to).max)};
}

}  // namespace

void add_conversions(Translations& table) {
  table[OpCode::Quantize] = table[OpCode::Dequantize] = [](Op op, Program& program) {
    program.add(elementwise_node(op, conversion_formula(op)));
  };
  table[OpCode::Cast] = [](Op op, Program& program) { program.add(elementwise_node(op, cast_formula(op))); };
}

}  // namespace tflpipe::c
