#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/definition.h"
#include "ops/families.h"
#include "ops/whole_numbers.h"
#include "tflpipe/facts.h"

namespace tflpipe::onnx {
namespace {

/// The ONNX operator that does just the same, if there is one.
const char* counterpart(OpCode code) {
  switch (code) {
    case OpCode::Abs: return "Abs";
    case OpCode::Add: return "Add";
    case OpCode::Ceil: return "Ceil";
    case OpCode::Cos: return "Cos";
    case OpCode::Div: return "Div";
    case OpCode::Elu: return "Elu";
    case OpCode::Equal: return "Equal";
    case OpCode::Exp: return "Exp";
    case OpCode::Floor: return "Floor";
    case OpCode::Greater: return "Greater";
    case OpCode::GreaterEqual: return "GreaterOrEqual";
    case OpCode::HardSwish: return "HardSwish";
    case OpCode::Less: return "Less";
    case OpCode::LessEqual: return "LessOrEqual";
    case OpCode::Log: return "Log";
    case OpCode::LogicalAnd: return "And";
    case OpCode::LogicalNot: return "Not";
    case OpCode::LogicalOr: return "Or";
    case OpCode::Logistic: return "Sigmoid";
    case OpCode::Mul: return "Mul";
    case OpCode::Neg: return "Neg";
    case OpCode::Pow: return "Pow";
    case OpCode::Prelu: return "PRelu";
    case OpCode::Relu: return "Relu";
    case OpCode::Round: return "Round";
    case OpCode::Sign: return "Sign";
    case OpCode::Sin: return "Sin";
    case OpCode::Sqrt: return "Sqrt";
    case OpCode::Sub: return "Sub";
    case OpCode::Tanh: return "Tanh";
    default: return nullptr;
  }
}

Wire gelu(Network& net, Wire x, bool approximate) {
  Wire gate;
  if (approximate) {
    const Wire cubic = net.add("Mul", {net.add("Pow", {x, net.scalar(3)}), net.scalar(0.044715F)});
    const float slope = std::sqrt(2 / std::numbers::pi_v<float>);
    gate = net.add("Tanh", {net.add("Mul", {net.add("Add", {x, cubic}), net.scalar(slope)})});
  } else {
    gate = net.add("Erf", {net.add("Div", {x, net.scalar(std::numbers::sqrt2_v<float>)})});
  }
  return net.add("Mul", {net.add("Mul", {x, net.add("Add", {gate, net.scalar(1)})}), net.scalar(0.5)});
}

// The result has the divisor's sign. ONNX's Mod gives that for integers, and the dividend's for floats.
Wire floor_mod(Network& net, Wire x, Wire y, DType dtype) {
  if (is_integer(dtype)) return net.add("Mod", {x, y});
  const Wire rest = net.add("Mod", {x, y}, {{"fmod", 1}});
  const Wire opposed = net.add("Less", {net.add("Mul", {rest, net.add("Sign", {y})}), net.scalar(0, dtype)});
  return net.add("Where", {opposed, net.add("Add", {rest, y}), rest});
}

// LiteRT divides in double precision, so 1 / 0.1F is under 10.
Wire floor_div(Term x, Term y, DType dtype) {
  if (!is_integer(dtype)) return (x.as(DType::Float64) / y.as(DType::Float64)).apply("Floor").as(dtype);
  const Term quotient = x / y;
  const Term rest = x - (quotient * y);
  return quotient - (!rest.equals(x % y)).as(dtype);
}

// ONNX leaves it to the processor what becomes of a float that the type cannot hold. So does LiteRT 2.19, but for
// these three types. No float32 is the largest int32.
Wire saturating_cast(Term x, DType dtype) {
  Network& net = x.net();
  const IntegerRange range = range_of(dtype);
  if (dtype == DType::UInt8 || dtype == DType::Int16) return net.cast(net.clip(x, range.min, range.max), dtype);
  if (dtype != DType::Int32) return x.as(dtype);
  const Term steps = x.with("Max", range.min).as(dtype);
  return (x < range.max + 1).choose(steps, steps.like(range.max));
}

// It works on the stored numbers.
void cast(Converter& c, Op op, const Layout& layout) {
  const Term x(c.net, c.stored(op.input(0), layout));
  const DType dtype = op.output().dtype();
  c.define_stored(op.output(), op.input(0).dtype() == DType::Float32 ? saturating_cast(x, dtype) : x.as(dtype), layout);
}

// LiteRT compares 8-bit values after rounding them to 256ths, which can make different ones equal.
bool compares_coarsely(Op op) {
  const auto has_steps = [](Tensor input) { return bit_width(input.dtype()) == 8 && input.type().is_quantized(); };
  if (op.output().dtype() != DType::Bool || op.input_count() != 2 || !std::ranges::all_of(op.inputs(), has_steps)) {
    return false;
  }
  const float scale = op.input(0).quantization().scale();
  return scale < 0x1p-8F || scale != op.input(1).quantization().scale();
}

Wire in_256ths(Converter& c, Tensor tensor, const Layout& layout) {
  const Term steps = Term(c.net, c.stored(tensor, layout)).as(DType::Int64) - tensor.quantization().zero_point();
  return rescaled(steps * 256, tensor.quantization().scale());
}

/// Null if the operator is not elementwise after all.
Wire compute(Network& net, Op op, const std::vector<Wire>& x) {
  if (const char* type = counterpart(op.code())) return net.add(type, x);
  if (const auto clamp = definition_of(op.code()).clamp) return net.clip(x[0], clamp->low, clamp->high);
  const DType dtype = net.dtype_of(x.at(0));
  switch (op.code()) {
    case OpCode::Quantize:
    case OpCode::Dequantize: return x[0];
    case OpCode::Maximum: return net.maximum(x[0], x[1]);
    case OpCode::Minimum: return net.minimum(x[0], x[1]);
    case OpCode::LeakyRelu: return net.add("LeakyRelu", x, {{"alpha", op.get(attr::alpha)}});
    case OpCode::Gelu: return gelu(net, x[0], op.get(attr::approximate));
    case OpCode::Square: return net.add("Mul", {x[0], x[0]});
    case OpCode::Rsqrt: return net.add("Reciprocal", {net.add("Sqrt", x)});
    case OpCode::NotEqual: return net.add("Not", {net.add("Equal", x)});
    case OpCode::FloorMod: return floor_mod(net, x[0], x[1], dtype);
    case OpCode::FloorDiv: return floor_div({net, x[0]}, {net, x[1]}, dtype);
    case OpCode::Select:
    case OpCode::SelectV2: return net.add("Where", x);
    case OpCode::SquaredDifference: {
      const Wire difference = net.add("Sub", x);
      return net.add("Mul", {difference, difference});
    }
    case OpCode::AddN:
      return std::accumulate(x.begin() + 1, x.end(), x[0],
                             [&](Wire sum, Wire next) { return net.add("Add", {sum, next}); });
    case OpCode::ZerosLike: return net.add("Expand", {net.scalar(0, dtype), net.add("Shape", x)});
    default: return {};
  }
}

/// SELECT's vector of conditions picks whole rows.
void select_rows(Converter& c, Op op) {
  Ints trailing(op.output().shape().rank() - 1);
  std::iota(trailing.begin(), trailing.end(), 1);
  const Wire condition = c.net.unsqueeze(c.real(op.input(0)), trailing);
  const Wire chosen = c.real(op.input(1));
  c.define(op.output(), c.net.add("Where", {condition, chosen, c.real(op.input(2))}));
}

}  // namespace

bool convert_elementwise(Converter& c, Op op) {
  if (!has_trait(op.code(), Trait::Elementwise)) return false;
  if (op.input(0).dtype() == DType::Complex64) return false;
  const int rank = op.output().shape().rank();
  if (op.is(OpCode::Select) && op.input(0).shape().rank() == 1 && rank > 1) {
    select_rows(c, op);
    return true;
  }

  const Layout layout = c.common_layout(op.inputs(), rank);
  if (op.is(OpCode::Cast)) {
    cast(c, op, layout);
    return true;
  }
  // LiteRT has no quantised form of these, and takes the stored numbers.
  if (op.is_any({OpCode::FloorDiv, OpCode::FloorMod}) && op.output().type().is_quantized()) {
    const Wires numbers{c.stored(op.input(0), layout), c.stored(op.input(1), layout)};
    c.define_stored(op.output(), compute(c.net, op, numbers), layout);
    return true;
  }
  std::vector<Wire> operands;
  for (const Tensor input : op.inputs()) {
    const bool broadcasts_as_it_is = input.shape().rank() < rank && (layout.is_identity() || input.shape().rank() == 0);
    if (compares_coarsely(op)) operands.push_back(in_256ths(c, input, layout));
    else operands.push_back(broadcasts_as_it_is ? c.real(input) : c.real(input, layout));
  }
  const Wire result = compute(c.net, op, operands);
  if (result) c.define_activated(op, result, layout);
  return static_cast<bool>(result);
}

}  // namespace tflpipe::onnx
