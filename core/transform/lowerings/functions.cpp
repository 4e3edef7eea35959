// Float functions in terms of simpler ones.

#include <cmath>
#include <numbers>

#include "ops/definition.h"
#include "transform/lowerings/lowering.h"

namespace tflpipe::targets {
namespace {
// The names of the operators would hide types such as `Shape` from the other files of a unity build.
namespace formulas {

using enum OpCode;

/// Writes operators as formulas.
class Formula {
 public:
  explicit Formula(const Builder& builder) : builder_(builder) {}

  Tensor operator()(OpCode code, Tensor x) const { return builder_.op(code, {x}); }
  Tensor operator()(OpCode code, Tensor x, Tensor y) const { return builder_.op(code, {x, y}); }
  Tensor operator()(OpCode code, Tensor x, float y) const { return (*this)(code, x, builder_.scalar(y)); }
  Tensor operator()(OpCode code, float x, Tensor y) const { return (*this)(code, builder_.scalar(x), y); }
  Tensor along_last_axis(OpCode reduction, Tensor x) const {
    return builder_.op(reduction, {x, builder_.ints({x.shape().rank() - 1})}, Attributes().set(attr::keep_dims, true));
  }

 private:
  const Builder& builder_;
};

// GELU(x) = x Φ(x), and Φ(x) = logistic(x p(x²)). The tanh form is this with p linear. For the exact form p is a
// minimax fit up to |x| = 6, where the logistic has saturated; GELU is then off by under 1.2e-5, which is within the
// tolerance even where no input is positive and no result exceeds 0.17.
Values spell_gelu(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  const Tensor x = op.input(0);
  Tensor square = f(Mul, x, x);
  Tensor p;
  if (op.get(attr::approximate)) {
    const float slope = 2 * std::sqrt(2 / std::numbers::pi_v<float>);
    p = f(Add, f(Mul, square, slope * 0.044715F), slope);
  } else {
    square = f(Minimum, square, 36);
    p = f(Add, f(Mul, square, -1.7215260e-5F), -5.1019888e-4F);
    for (const float coefficient : {7.3461629e-2F, 1.5953802F}) p = f(Add, f(Mul, p, square), coefficient);
  }
  return {f(Mul, x, f(Logistic, f(Mul, x, p)))};
}

Values spell_hard_swish(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  const Tensor x = op.input(0);
  const Tensor gate = builder.op(Add, {x, builder.scalar(3)}, Attributes().set(attr::activation, Activation::Relu6));
  return {f(Mul, x, f(Mul, gate, 1.0F / 6))};
}

Values spell_clamp(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  const auto [low, high] = definition_of(op.code()).clamp.value();
  const Tensor floored = f(Maximum, op.input(0), low);
  return {std::isinf(high) ? floored : f(Minimum, floored, high)};
}

// max(x, 0) + slope min(x, 0), where min(x, 0) = x - max(x, 0) exactly.
Values spell_leaky_relu(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  const Tensor x = op.input(0);
  const Tensor slope = op.is(Prelu) ? op.input(1) : builder.scalar(op.get(attr::alpha));
  if (op.is(LeakyRelu) && op.get(attr::alpha) >= 0 && op.get(attr::alpha) <= 1)
    return {f(Maximum, x, f(Mul, x, slope))};
  const Tensor positive = f(Relu, x);
  return {f(Add, positive, f(Mul, f(Sub, x, positive), slope))};
}

Values spell_elu(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  return {f(Maximum, op.input(0), f(Add, f(Exp, f(Minimum, op.input(0), 0)), -1))};
}

Values spell_arithmetic(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  const Tensor x = op.input(0);
  switch (op.code()) {
    case Neg: return {f(Mul, x, -1)};
    case Abs: return {f(Maximum, x, f(Mul, x, -1))};
    case Square: return {f(Mul, x, x)};
    case Rsqrt: return {f(Div, 1, f(Sqrt, x))};
    case Ceil: return {f(Neg, f(Floor, f(Neg, x)))};
    case SquaredDifference: {
      const Tensor difference = f(Sub, x, op.input(1));
      return {f(Mul, difference, difference)};
    }
    case Sub:
      return {
          builder.op(Add, {x, f(Mul, op.input(1), -1)}, Attributes().set(attr::activation, op.get(attr::activation)))};
    default: return {};
  }
}

// x / c = x (1 / c), and x / sqrt(y) = x rsqrt(y)
Values spell_division(Op op, const Builder& builder, const Limits&) {
  const Tensor divisor = op.input(1);
  const auto times = [&](Tensor factor) {
    return builder.op(Mul, {op.input(0), factor}, Attributes().set(attr::activation, op.get(attr::activation)));
  };
  if (divisor.producer().is(Sqrt)) return {times(builder.op(Rsqrt, {divisor.producer().input(0)}))};
  if (!divisor.is_constant()) return {};
  std::vector<float> reciprocals = divisor.value().to_floats();
  for (float& value : reciprocals) {
    value = 1 / value;
    if (!std::isnormal(value)) return {};
  }
  return {times(builder.floats(divisor.shape(), reciprocals))};
}

Values spell_power(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  const Tensor x = op.input(0);
  const std::optional<float> exponent = uniform_value(op.input(1));
  if (!exponent || x.shape() != op.output().shape()) return {};
  if (*exponent == 0.5F) return {f(Sqrt, x)};
  if (*exponent == -0.5F) return {f(Rsqrt, x)};
  const float times = std::abs(*exponent);
  if (times != std::round(times) || times < 1 || times > 8) return {};
  Tensor power = x;
  for (int factors = 1; factors < static_cast<int>(times); ++factors) power = f(Mul, power, x);
  return {*exponent < 0 ? f(Div, 1, power) : power};
}

Values spell_logistic(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  return {f(Div, 1, f(Add, f(Exp, f(Neg, op.input(0))), 1))};
}

Values spell_tanh(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  return {f(Add, f(Mul, f(Logistic, f(Mul, op.input(0), 2)), 2), -1)};
}

Values spell_softmax(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  Tensor x = op.input(0);
  if (x.shape().rank() == 0) return {};
  if (op.is(Softmax) && op.get(attr::beta) != 1) {
    return builder.copy(op, {f(Mul, x, op.get(attr::beta))}, {}).outputs();
  }
  x = f(Sub, x, f.along_last_axis(ReduceMax, x));
  const Tensor powers = f(Exp, x);
  const Tensor total = f.along_last_axis(Sum, powers);
  return {op.is(Softmax) ? f(Div, powers, total) : f(Sub, x, f(Log, total))};
}

Values spell_l2_normalization(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  const Tensor x = op.input(0);
  if (x.shape().rank() == 0 || op.get(attr::activation) != Activation::None) return {};
  // The kernels' own floor.
  constexpr float least_norm = 1e-6F;
  return {f(Div, x, f(Maximum, f(Sqrt, f.along_last_axis(Sum, f(Mul, x, x))), least_norm))};
}

Values spell_add_n(Op op, const Builder& builder, const Limits&) {
  const Formula f(builder);
  Tensor total = op.input(0);
  for (int index = 1; index < op.input_count(); ++index) total = f(Add, total, op.input(index));
  return {total};
}

Values exchange_sum_and_mean(Op op, const Builder& builder, const Limits&) {
  const std::int64_t elements = op.input(0).shape().element_count();
  if (op.output().dtype() != DType::Float32 || elements == 0 || op.output().shape().element_count() == 0) return {};
  const std::int64_t count = elements / op.output().shape().element_count();
  const Tensor other = builder.op(op.is(Sum) ? Mean : Sum, op.inputs(), op.attributes(), op.output().type());
  return {Formula(builder)(Mul, other, op.is(Sum) ? static_cast<float>(count) : 1 / static_cast<float>(count))};
}

}  // namespace formulas
}  // namespace

std::vector<Lowering> function_lowerings() {
  using namespace formulas;
  constexpr auto real = Lowering::Needs::FloatResult;
  const auto clamps = codes_where([](const OpDefinition& definition) { return definition.clamp.has_value(); });
  return {
      {"spell-gelu", "Spell GELU with LOGISTIC and a polynomial", {Gelu}, spell_gelu, real},
      {"spell-hard-swish", "Spell HARD_SWISH with ADD and MUL", {HardSwish}, spell_hard_swish, real},
      {"spell-clamp", "Spell a RELU with MAXIMUM and MINIMUM", clamps, spell_clamp, real},
      {"spell-leaky-relu", "Spell LEAKY_RELU and PRELU with MUL", {LeakyRelu, Prelu}, spell_leaky_relu, real},
      {"spell-elu", "Spell ELU with EXP", {Elu}, spell_elu, real},
      {"spell-arithmetic",
       "Spell NEG, ABS, SQUARE, RSQRT, CEIL, SQUARED_DIFFERENCE and SUB with simpler operators",
       {Neg, Abs, Square, Rsqrt, Ceil, SquaredDifference, Sub},
       spell_arithmetic,
       real},
      {"spell-division", "Multiply by the reciprocal of a constant or of a square root", {Div}, spell_division, real},
      {"spell-power", "Spell a small constant power with MUL or SQRT", {Pow}, spell_power, real},
      {"spell-logistic", "Spell LOGISTIC with EXP", {Logistic}, spell_logistic, real},
      {"spell-tanh", "Spell TANH with LOGISTIC", {Tanh}, spell_tanh, real},
      {"spell-softmax",
       "Take beta out of SOFTMAX, or spell it and LOG_SOFTMAX with EXP and SUM",
       {Softmax, LogSoftmax},
       spell_softmax,
       real},
      {"spell-l2-normalization",
       "Spell L2_NORMALIZATION with SUM and SQRT",
       {L2Normalization},
       spell_l2_normalization,
       real},
      {"spell-add-n", "Add two at a time", {AddN}, spell_add_n, real},
      {"exchange-sum-and-mean",
       "Spell SUM as a scaled MEAN, or the reverse",
       {Sum, Mean},
       exchange_sum_and_mean,
       Lowering::Needs::StaticShapes},
  };
}

}  // namespace tflpipe::targets
