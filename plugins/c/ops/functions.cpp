// Functions of one value. In 8 bits, most have become tables before they get here.

#include <fmt/format.h>

#include "operators.h"
#include "ops/elementwise.h"
#include "ops/tables.h"

namespace tflpipe::c {
namespace {

struct UnaryForms {
  OpCode code;
  std::string_view real;
  /// For plain integers of up to 32 bits.
  std::string_view whole{};
};

constexpr std::string_view sign_of = "({0} > 0) - ({0} < 0)";

constexpr UnaryForms unary_forms[] = {
    {OpCode::Abs, "fabsf({0})", "{0} < 0 ? -(int64_t){0} : {0}"},
    {OpCode::Ceil, "ceilf({0})"},
    {OpCode::Cos, "cosf({0})"},
    {OpCode::Elu, "{0} < 0 ? expm1f({0}) : {0}"},
    {OpCode::Exp, "expf({0})"},
    {OpCode::Floor, "floorf({0})"},
    {OpCode::Gelu, "tp_gelu({0})"},
    {OpCode::HardSwish, "tp_hard_swish({0})"},
    {OpCode::LeakyRelu, "{0} > 0 ? {0} : {0} * "},
    {OpCode::Log, "logf({0})"},
    {OpCode::Logistic, "tp_logistic({0})"},
    {OpCode::Neg, "-{0}", "-(int64_t){0}"},
    {OpCode::Relu, "tp_clamp_float({0}, 0, INFINITY)"},
    {OpCode::Relu0To1, "tp_clamp_float({0}, 0, 1)"},
    {OpCode::Relu6, "tp_clamp_float({0}, 0, 6)"},
    {OpCode::ReluN1To1, "tp_clamp_float({0}, -1, 1)"},
    {OpCode::Round, "nearbyintf({0})"},
    {OpCode::Rsqrt, "1 / sqrtf({0})"},
    {OpCode::Sign, sign_of, sign_of},
    {OpCode::Sin, "sinf({0})"},
    {OpCode::Sqrt, "sqrtf({0})"},
    {OpCode::Square, "{0} * {0}"},
    {OpCode::Tanh, "tanhf({0})"},
};

/// A formula for each form that `resolve_function` gives in int16.
struct Int16Formula {
  Formula operator()(const ClampedRescale& form) const {
    ResolvedOutput output = by.output;
    output.clamp = {output.clamp(form.clamp.min + output.zero_point), output.clamp(form.clamp.max + output.zero_point)};
    return rescaling_formula("tp_requantized", by.input_zero_point, form.multiplier, output);
  }
  Formula operator()(const AbsoluteRescale& form) const {
    return rescaling_formula("tp_magnitude", by.input_zero_point, form.multiplier, by.output);
  }
  Formula operator()(const LeakyRescale& form) const {
    Formula formula = arithmetic_formula("tp_leaky", 1);
    std::string fields = fmt::format(".sign_below = {}, .a_zero = {}", form.sign_below, by.input_zero_point);
    fields += ", .a = " + formula.scale(form.above);
    fields += ", .result = " + formula.scale(form.below);
    formula.declare(fields, by.output);
    return formula;
  }
  Formula operator()(const Int16Sigmoid& form) const {
    const auto [multiplier, shift] = form.input;
    const auto steps = [&](std::string_view suffix, const std::string& x) {
      return fmt::format("tp_{0}_16{1}(table, tp_sigmoid_position{1}({2}, {3}, {4}))",
                         form.is_tanh ? "tanh" : "logistic", suffix, x, form.input.multiplier, form.input.shift);
    };
    Formula formula = looked_up("sigmoid.h", array_of<std::uint16_t>(sigmoid_table),
                                steps("", fmt::format("(int16_t)({{0}} - ({}))", by.input_zero_point)));
    if (by.input_zero_point == 0 && by.output.zero_point == 0 && multiplier < 1 << 15 && shift <= 30)
      formula.lanes = steps("_lanes", "{0}");
    return formula;
  }
  Formula operator()(const Int16Pieces& form) const {
    return looked_up("fractions.h", array_of(form.knots()),
                     fmt::format("tp_pieces(table, {{0}} - ({}))", by.input_zero_point));
  }
  Formula operator()(const StepFunction& /*form*/) const { throw Unsupported("it has no kernel for int16"); }

  Formula looked_up(const std::string& file, const Array& table, const std::string& steps) const {
    const std::int32_t zero = by.output.zero_point;
    return {.file = file,
            .element = zero == 0 ? steps : fmt::format("tp_saturate_16({} + {})", steps, zero),
            .table = table};
  }

  const ResolvedFunction& by;
};

Node quantized_function_node(Op op) {
  const ResolvedFunction by = resolve_function(op);
  const Tensor input = op.input(0);
  Node node;
  if (input.dtype() == DType::Int16) {
    node = elementwise_node(op, std::visit(Int16Formula{by}, by.form));
  } else {
    std::vector<std::int64_t> values = every_byte(input.dtype()).to_ints();
    for (std::int64_t& value : values) value = by(static_cast<std::int32_t>(value));
    node = table_node(op, input, Array::from_ints(input.dtype(), {256}, values));
  }
  if (op.is_any({OpCode::Rsqrt, OpCode::Sqrt}) && by.input_zero_point > range_of(input.dtype()).min)
    fail_where(node, input, fmt::format("x < {}", by.input_zero_point));
  return node;
}

Node function_node(Op op, const UnaryForms& forms) {
  const TensorType& type = op.input(0).type();
  if (type.dtype == DType::Float32) {
    std::string element(op.get(attr::approximate) ? "tp_gelu_by_tanh({0})" : forms.real);
    if (op.is(OpCode::LeakyRelu)) element += c_float(op.get(attr::alpha));
    return elementwise_node(op, {"functions.h", element});
  }
  if (type.is_quantized() && bit_width(type.dtype) <= 16) return quantized_function_node(op);
  if (forms.whole.empty() || !is_integer(type.dtype) || bit_width(type.dtype) > 32 || range_of(type.dtype).min == 0)
    throw Unsupported::type_of(op.input(0));
  return elementwise_node(op, {.element = std::string(forms.whole)});
}

}  // namespace

void add_functions(Translations& table) {
  for (const UnaryForms& forms : unary_forms)
    table[forms.code] = [&forms](Op op, Program& program) { program.add(function_node(op, forms)); };
}

}  // namespace tflpipe::c
