#include "integer/lowering.h"

#include <algorithm>
#include <cmath>

#include "tflpipe/facts.h"

namespace tflpipe::quantizer {
namespace {

Tensor multiply(Rewriter& rewriter, Tensor a, Tensor b, Activation activation = Activation::None) {
  return rewriter.op(OpCode::Mul, {a, b}, Attributes().set(attr::activation, activation));
}

Outcome negation_as_product(Op neg, Rewriter& rewriter) {
  return rewriter.replace(neg, multiply(rewriter, neg.input(0), rewriter.scalar(-1)));
}

Outcome square_as_product(Op op, Rewriter& rewriter) {
  const Tensor x = op.input(0);
  if (op.is(OpCode::Pow) && (uniform_value(op.input(1)) != 2.0F || x.shape() != op.output().shape())) return no_match();
  return rewriter.replace(op, multiply(rewriter, x, x));
}

Outcome squared_difference_as_product(Op op, Rewriter& rewriter) {
  const Tensor difference = rewriter.op(OpCode::Sub, {op.input(0), op.input(1)});
  return rewriter.replace(op, multiply(rewriter, difference, difference));
}

// x / c = x * (1 / c), and x / sqrt(y) = x * rsqrt(y)
Outcome division_as_product(Op div, Rewriter& rewriter) {
  const Tensor divisor = div.input(1);
  Tensor inverse;
  if (divisor.is_constant()) {
    std::vector<float> values = divisor.value().to_floats();
    for (float& value : values) value = 1 / value;
    if (!std::ranges::all_of(values, [](float value) { return std::isnormal(value); }))
      return decline("a divisor is zero");
    inverse = rewriter.floats(divisor.shape(), values);
  } else if (divisor.producer().is(OpCode::Sqrt)) {
    inverse = rewriter.op(OpCode::Rsqrt, {divisor.producer().input(0)});
  } else {
    return no_match();
  }
  return rewriter.replace(div, multiply(rewriter, div.input(0), inverse, div.get(attr::activation)));
}

Outcome sum_as_pairs(Op add_n, Rewriter& rewriter) {
  Tensor sum = add_n.input(0);
  for (int index = 1; index < add_n.input_count(); ++index) sum = rewriter.op(OpCode::Add, {sum, add_n.input(index)});
  return rewriter.replace(add_n, sum);
}

Outcome sum_as_mean(Op sum, Rewriter& rewriter) {
  const Shape& from = sum.input(0).shape();
  const Shape& to = sum.output().shape();
  if (!from.is_static() || !to.is_static() || from.element_count() == 0)
    return decline("the number of terms is not known");
  const auto terms = static_cast<float>(from.element_count()) / static_cast<float>(to.element_count());
  const Tensor mean = rewriter.op(OpCode::Mean, sum.inputs(), sum.attributes(), sum.output().type());
  return rewriter.replace(sum, multiply(rewriter, mean, rewriter.scalar(terms)));
}

// hard_swish(x) = x * relu6(x + 3) / 6
Outcome hard_swish_as_products(Op op, Rewriter& rewriter) {
  const Tensor x = op.input(0);
  const Tensor gate =
      rewriter.op(OpCode::Add, {x, rewriter.scalar(3)}, Attributes().set(attr::activation, Activation::Relu6));
  return rewriter.replace(op, multiply(rewriter, x, multiply(rewriter, gate, rewriter.scalar(1.0F / 6))));
}

// prelu(x, a) = relu(x) + a * (x - relu(x))
Outcome prelu_as_sum(Op prelu, Rewriter& rewriter) {
  const Tensor positive = rewriter.op(OpCode::Relu, {prelu.input(0)});
  const Tensor negative = rewriter.op(OpCode::Sub, {prelu.input(0), positive});
  return rewriter.replace(prelu, rewriter.op(OpCode::Add, {positive, multiply(rewriter, negative, prelu.input(1))}));
}

}  // namespace

std::vector<Rewrite> lowerings(DType dtype, const OpSet& excluded) {
  std::vector<Rewrite> rewrites{
      {"neg-as-mul", "NEG becomes a MUL by -1", {OpCode::Neg}, negation_as_product},
      {"square-as-mul", "SQUARE and POW 2 become a MUL", {OpCode::Square, OpCode::Pow}, square_as_product},
      {"div-as-mul", "DIV by a constant or a square root becomes a MUL", {OpCode::Div}, division_as_product},
      {"add-n-as-add", "ADD_N becomes a chain of ADD", {OpCode::AddN}, sum_as_pairs},
      {"squared-difference-as-mul",
       "In 16 bits, SQUARED_DIFFERENCE becomes SUB and MUL",
       {OpCode::SquaredDifference},
       squared_difference_as_product},
      {"sum-as-mean", "In 16 bits, SUM becomes MEAN and MUL", {OpCode::Sum}, sum_as_mean},
      {"hard-swish-as-mul", "In 16 bits, HARD_SWISH becomes ADD and MUL", {OpCode::HardSwish}, hard_swish_as_products},
      {"prelu-as-add", "In 16 bits, PRELU becomes RELU, SUB, MUL and ADD", {OpCode::Prelu}, prelu_as_sum}};
  for (Rewrite& rewrite : rewrites) {
    rewrite.apply = [dtype, excluded, lower = rewrite.apply](Op op, Rewriter& rewriter) {
      const bool has_kernel = quantization_rule(op.code(), dtype) != QuantizationRule::None;
      return has_kernel || !is_float32(op.output()) || excluded.contains(op) ? no_match() : lower(op, rewriter);
    };
  }
  return rewrites;
}

}  // namespace tflpipe::quantizer
