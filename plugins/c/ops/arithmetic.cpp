// Arithmetic on two broadcast operands.

#include <fmt/format.h>

#include <algorithm>

#include "operators.h"
#include "ops/elementwise.h"

namespace tflpipe::c {
namespace {

/// Empty where an operator has no such form.
struct BinaryForms {
  OpCode code;
  /// A function of kernels/arithmetic.h; or of Helium, where stored values are only compared.
  std::string_view quantized;
  std::string_view real;
  /// For plain integers of up to 32 bits.
  std::string_view whole;
};

constexpr std::string_view larger = "{0} > {1} ? {0} : {1}";
constexpr std::string_view smaller = "{0} < {1} ? {0} : {1}";

constexpr BinaryForms binary_forms[] = {
    {OpCode::Add, "tp_sum", "{0} + {1}", "(int64_t){0} + {1}"},
    {OpCode::Sub, "tp_difference", "{0} - {1}", "(int64_t){0} - {1}"},
    {OpCode::Mul, "tp_product", "{0} * {1}", "(int64_t){0} * {1}"},
    {OpCode::Div, "tp_quotient", "{0} / {1}", "tp_truncated_quotient({0}, {1})"},
    {OpCode::SquaredDifference, "tp_squared_difference", "({0} - {1}) * ({0} - {1})", "tp_square((int64_t){0} - {1})"},
    {OpCode::Prelu, "tp_prelu", "{0} >= 0 ? {0} : {0} * {1}", ""},
    {OpCode::Maximum, "vmaxq_s32", larger, larger},
    {OpCode::Minimum, "vminq_s32", smaller, smaller},
    {OpCode::Pow, "", "powf({0}, {1})", ""},
    {OpCode::Atan2, "", "atan2f({0}, {1})", ""},
    {OpCode::FloorDiv, "", "floor((double){0} / (double){1})", "tp_floor_quotient({0}, {1})"},
    {OpCode::FloorMod, "", "tp_floor_mod({0}, {1})", "{0} - tp_floor_quotient({0}, {1}) * {1}"},
};

Formula quantized_arithmetic(Op op, const BinaryForms& forms) {
  const ResolvedArithmetic by = resolve_arithmetic(op);
  if (forms.real == forms.whole)
    return {"arithmetic.h", std::string(forms.real), fmt::format("{}({{0}}, {{1}})", forms.quantized)};
  Formula formula = arithmetic_formula(forms.quantized, 2);
  if (op.is(OpCode::Div)) formula.lanes.clear();
  std::string fields = fmt::format(".headroom = {}, .a_zero = {}", by.headroom, formula.number(by.a_zero_point));
  fields += ", .b_zero = " + formula.number(by.b_zero_point);
  if (by.a.fraction != 0) fields += ", .a = " + formula.scale(by.a, by.headroom > 0);
  if (by.b.fraction != 0) fields += ", .b = " + formula.scale(by.b, by.headroom > 0);
  fields += ",\n    .result = " + formula.scale(by.result);
  formula.declare(fields, by.output);
  return formula;
}

Formula binary_formula(Op op) {
  const BinaryForms& forms = *std::ranges::find(binary_forms, op.code(), &BinaryForms::code);
  const TensorType& result = op.output().type();
  if (result.is_quantized() && bit_width(result.dtype) <= 16 && !forms.quantized.empty())
    return quantized_arithmetic(op, forms);
  const auto [min, max] = float_clamp(op.get(attr::activation));
  if (result.dtype == DType::Float32) {
    if (min == -INFINITY) return {"functions.h", std::string(forms.real)};
    return {"functions.h", fmt::format("tp_clamp_float({}, {}, {})", forms.real, c_float(min), c_float(max))};
  }
  const bool fits = bit_width(result.dtype) <= 32 && result.dtype != DType::UInt32;
  if (forms.whole.empty() || !(fits || forms.whole == forms.real)) throw Unsupported::type_of(op.output());
  if (min != -INFINITY) throw Unsupported("it has a fused activation on plain integers");
  return {"whole_numbers.h", std::string(forms.whole)};
}

void translate_binary(Op op, Program& program) {
  Node node = elementwise_node(op, binary_formula(op));
  const Tensor divisor = op.input(1);
  if (op.is_any({OpCode::Div, OpCode::FloorDiv, OpCode::FloorMod}) && is_integer(divisor.dtype())) {
    const std::int64_t zero = bit_width(divisor.dtype()) <= 16 ? divisor.quantization().zero_point() : 0;
    if (!divisor.is_constant()) fail_where(node, divisor, fmt::format("x == {}", zero));
    else if (std::ranges::count(divisor.value().to_ints(), zero) > 0) throw Unsupported("it divides by zero");
  }
  program.add(std::move(node));
}

}  // namespace

void add_arithmetic(Translations& table) {
  for (const BinaryForms& forms : binary_forms) table[forms.code] = translate_binary;
}

}  // namespace tflpipe::c
