// Functions that an exporter spelled out, although TFLite has an operator for them. All are float32.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cost.h"
#include "match/formula.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

// relu6(x + 3), with the RELU6 fused or not
bool is_hard_gate(Tensor gate, Tensor x) {
  const Op op = private_source_of(gate);
  if (op.is(OpCode::Relu6)) return match_polynomial(op.input(0), x, {3, 1});
  return op && op.get(attr::activation) == Activation::Relu6 && match_polynomial(gate, x, {3, 1}, true);
}

// x * relu6(x + 3) / 6
Outcome recognize_hard_swish(Op root, Editor& editor) {
  const Product product = is_float32(root.output()) ? product_at(root) : Product{};
  if (product.factors.size() != 2) return no_match();
  for (const int side : {0, 1}) {
    const Tensor x = product.factors[side];
    if (!is_hard_gate(product.factors[1 - side], x)) continue;
    if (!is_close(product.coefficient, 1.0 / 6)) return decline("the factor is not a sixth");
    return editor.replace(root, editor.op(OpCode::HardSwish, {x}));
  }
  return no_match();
}

// x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
Outcome recognize_gelu(Op root, Editor& editor) {
  const Product product = is_float32(root.output()) ? product_at(root) : Product{};
  if (product.factors.size() != 2 || !is_close(product.coefficient, 0.5)) return no_match();
  const double slope = std::sqrt(2 / std::numbers::pi);
  for (const int side : {0, 1}) {
    const Tensor x = product.factors[side];
    const Op tanh = match_sum(product.factors[1 - side], OpCode::Tanh, 1);
    if (!tanh) continue;
    if (!match_polynomial(tanh.input(0), x, {0, slope, 0, slope * 0.044715}))
      return decline("the constants are not GELU's");
    return editor.replace(root, editor.op(OpCode::Gelu, {x}, Attributes().set(attr::approximate, true)));
  }
  return no_match();
}

// For -x, x.
Tensor negated_by(Op op) {
  if (op.is(OpCode::Neg)) return op.input(0);
  const auto operation = scalar_operation(op);
  return operation && match_polynomial(op.output(), operation->x, {0, -1}) ? operation->x : Tensor();
}

// y / (1 + exp(-x)) -> y * logistic(x)
Outcome recognize_logistic(Op divide, Editor& editor) {
  const Op exp = is_plain(divide, OpCode::Div) ? match_sum(divide.input(1), OpCode::Exp, 1) : Op();
  const Tensor x = exp ? negated_by(private_source_of(exp.input(0))) : Tensor();
  if (!x) return no_match();
  const Tensor logistic = editor.op(OpCode::Logistic, {x});
  const auto dividend = scalar_operation(divide);
  if (dividend && dividend->scalar == 1) return editor.replace(divide, logistic);
  return editor.replace(divide, editor.op(OpCode::Mul, {divide.input(0), logistic}));
}

// x > 0 ? x : exp(x) - 1, with the comparison either way round
Outcome recognize_elu(Op select, Editor& editor) {
  const Op test = private_source_of(select.input(0));
  if (!test.is_any({OpCode::Greater, OpCode::GreaterEqual, OpCode::Less, OpCode::LessEqual})) return no_match();
  const int positive = test.is_any({OpCode::Greater, OpCode::GreaterEqual}) ? 1 : 2;
  const Tensor x = select.input(positive);
  const Op exp = match_sum(select.input(3 - positive), OpCode::Exp, -1);
  if (!exp || exp.input(0) != x || test.input(0) != x) return no_match();
  if (!match_polynomial(test.input(1), x, {0})) return decline("the threshold is not zero");
  return editor.replace(select, editor.op(OpCode::Elu, {x}));
}

// For a private reduction of this kind over the last axis alone, which it keeps, what it reduces.
Tensor reduced_along_last_axis(Tensor tensor, OpCode code) {
  const Op op = private_source_of(tensor);
  if (!op.is(code) || !op.get(attr::keep_dims) || !is_float32(tensor)) return {};
  return named_axes(op) == Ints{tensor.shape().rank() - 1} ? op.input(0) : Tensor();
}

// exp(x) / sum(exp(x))
Outcome recognize_softmax(Op divide, Editor& editor) {
  const Tensor powers = divide.input(0);
  const Op exp = source_of(powers);
  if (!exp.is(OpCode::Exp) || !is_plain(divide, OpCode::Div) || !divide.input(1).producer().is(OpCode::Sum))
    return no_match();
  if (reduced_along_last_axis(divide.input(1), OpCode::Sum) != powers)
    return decline("the sum is not over the last axis");
  if (powers.use_count() > 2) return decline("the powers are needed too");
  return editor.replace(divide, editor.op(OpCode::Softmax, {exp.input(0)}, Attributes().set(attr::beta, 1)));
}

// The kernel subtracts the maximum itself.
Outcome drop_softmax_shift(Op softmax, Editor& /*editor*/) {
  const Op subtract = private_source_of(softmax.input(0));
  if (!is_plain(subtract, OpCode::Sub)) return no_match();
  if (reduced_along_last_axis(subtract.input(1), OpCode::ReduceMax) != subtract.input(0)) return no_match();
  softmax.set_input(0, subtract.input(0));
  return changed();
}

// Whether a mask or a low temperature, which is to say a large constant, has a part in these logits.
bool may_underflow(Tensor logits) {
  // exp(-x) leaves float's range near 100, so logits that differ by twice this are still clear of it.
  constexpr float largest_ordinary = 32;
  constexpr std::size_t most_searched = 32;
  std::vector<Tensor> tensors{logits};
  for (std::size_t next = 0; next < std::min(tensors.size(), most_searched); ++next) {
    const Op op = tensors[next].producer();
    if (const Tensor constant = stored_constant(tensors[next]); constant && is_float32(tensors[next])) {
      const Array values = constant.real_value();
      if (std::ranges::any_of(values.view<float>(), [](float value) { return std::abs(value) > largest_ordinary; }))
        return true;
    } else if (has_trait(op, Trait::Elementwise) || has_trait(op, Trait::MovesData) || op.is(OpCode::PadV2)) {
      std::ranges::copy(op.inputs(), std::back_inserter(tensors));
    }
  }
  return false;
}

Outcome recognize_log_softmax(Op log, Editor& editor) {
  const Op softmax = private_source_of(log.input(0));
  if (!softmax.is(OpCode::Softmax) || !is_float32(log.output()) || !is_float32(softmax.input(0))) return no_match();
  if (softmax.get(attr::beta) != 1) return decline("beta is not 1");
  if (may_underflow(softmax.input(0))) return decline("a masked entry gives minus infinity, but not in LOG_SOFTMAX");
  return editor.replace(log, editor.op(OpCode::LogSoftmax, {softmax.input(0)}));
}

// The kernel divides by max(norm, 1e-6). Only formulas with that very floor are the same function.
Outcome recognize_l2_normalization(Op root, Editor& editor) {
  constexpr double least_norm = 1e-6;
  if (!is_plain(root, root.code()) || root.output().shape().rank() > highest_broadcast_rank) return no_match();
  for (int side = 0; side < (root.is(OpCode::Mul) ? 2 : 1); ++side) {
    const Tensor x = root.input(side);
    std::optional<double> floor;
    Tensor rest = root.input(1 - side);
    const auto pass_floor = [&](bool is_squared) {
      const Op op = private_source_of(rest);
      const auto limit = op.is(OpCode::Maximum) && !floor ? scalar_operation(op) : std::nullopt;
      if (!limit) return;
      floor = is_squared ? std::sqrt(limit->scalar) : limit->scalar;
      rest = limit->x;
    };
    if (root.is(OpCode::Div)) pass_floor(false);
    const Op root_op = private_source_of(rest);
    if (!root_op.is(root.is(OpCode::Div) ? OpCode::Sqrt : OpCode::Rsqrt)) continue;
    rest = root_op.input(0);
    pass_floor(true);
    const Tensor squares = reduced_along_last_axis(rest, OpCode::Sum);
    if (!squares || !match_polynomial(squares, x, {0, 0, 1})) continue;
    if (!floor || !is_close(*floor, least_norm)) return decline("it treats a tiny norm differently from the kernel");
    return editor.replace(root, editor.op(OpCode::L2Normalization, {x}));
  }
  return no_match();
}

}  // namespace

Rules builtin_rules() {
  const std::vector<OpCode> products{OpCode::Mul, OpCode::Div};
  return {
      {"recognize-hard-swish", "Turns x * relu6(x + 3) / 6 into HARD_SWISH", products, recognize_hard_swish, Rounds},
      {"recognize-gelu", "Turns the tanh formula for GELU into the operator", products, recognize_gelu, Rounds},
      {"recognize-logistic", "Turns 1 / (1 + exp(-x)) into LOGISTIC", {OpCode::Div}, recognize_logistic, Rounds},
      {"recognize-elu",
       "Turns x > 0 ? x : exp(x) - 1 into ELU",
       {OpCode::Select, OpCode::SelectV2},
       recognize_elu,
       Rounds},
      {"recognize-softmax", "Turns exp(x) / sum(exp(x)) into SOFTMAX", {OpCode::Div}, recognize_softmax, Rounds},
      {"drop-softmax-shift",
       "Drops the subtraction of the maximum before a softmax",
       {OpCode::Softmax, OpCode::LogSoftmax},
       drop_softmax_shift,
       Rounds},
      {"recognize-log-softmax", "Turns LOG of SOFTMAX into LOG_SOFTMAX", {OpCode::Log}, recognize_log_softmax, Rounds},
      {"recognize-l2-normalization", "Turns x / max(norm(x), 1e-6) into L2_NORMALIZATION", products,
       recognize_l2_normalization, Rounds},
  };
}

}  // namespace tflpipe::optimize
