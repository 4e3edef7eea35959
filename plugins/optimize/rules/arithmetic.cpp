// Identities of elementwise arithmetic.

#include <algorithm>
#include <cmath>

#include "cost.h"
#include "match/affine.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

// (x + a) + b -> x + (a + b), and (x * a) * b -> x * (a * b)
Outcome merge_constant_operands(Op outer, Editor& editor) {
  const auto second = Affine::of(outer);
  const Op inner = second ? private_source_of(second->x()) : Op();
  const auto first = Affine::of(inner);
  if (!first || !first->neutral() || !second->neutral() || first->shifts() != second->shifts()) return no_match();
  if (!is_plain(inner, inner.code())) return decline("an activation lies between them");

  std::vector<float> a = first->constant().real_value().to_floats();
  std::vector<float> b = second->constant().real_value().to_floats();
  if (!first->is_modest(a) || !second->is_modest(b)) return decline("a constant is too large");
  if (first->shifts() && (!are_foldable_shifts(a) || !are_foldable_shifts(b))) {
    return decline("so large a shift rounds the value, or the other shift");
  }
  a = first->shifts() ? first->shifts_of(a) : first->scales_of(a);
  b = first->shifts() ? second->shifts_of(b) : second->scales_of(b);
  const Shape shape = broadcast(first->constant().shape(), second->constant().shape()).value();
  if (a.size() < b.size()) std::swap(a, b);
  if (std::ssize(a) != shape.element_count() || (b.size() != 1 && b.size() != a.size())) {
    return decline("the constants run along different axes");
  }
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = first->shifts() ? a[i] + b[i % b.size()] : a[i] * b[i % b.size()];
  return editor.replace(outer,
                        editor.op(first->shifts() ? OpCode::Add : OpCode::Mul, {first->x(), editor.floats(shape, a)},
                                  Attributes().set(attr::activation, outer.get(attr::activation))));
}

Outcome multiply_by_reciprocal(Op divide, Editor& editor) {
  const auto affine = Affine::of(divide);
  if (!affine || !is_float32(affine->constant()) || affine->constant().use_count() > 1) return no_match();
  const std::vector<float> divisors = affine->constant().value().to_floats();
  if (!affine->is_modest(divisors)) return decline("the reciprocal is out of range");
  const Tensor reciprocal = editor.floats(affine->constant().shape(), affine->scales_of(divisors));
  return editor.replace(divide, editor.op(OpCode::Mul, {affine->x(), reciprocal}, divide.attributes()));
}

// x / sqrt(y) -> x * rsqrt(y)
Outcome divide_by_root(Op divide, Editor& editor) {
  const Op root = private_source_of(divide.input(1));
  if (!root.is(OpCode::Sqrt) || !is_float32(divide.output())) return no_match();
  const Tensor inverse = editor.op(OpCode::Rsqrt, {root.input(0)});
  const auto dividend = scalar_operation(divide);
  if (dividend && dividend->scalar == 1 && is_plain(divide, OpCode::Div)) return editor.replace(divide, inverse);
  return editor.replace(divide, editor.op(OpCode::Mul, {divide.input(0), inverse}, divide.attributes()));
}

Outcome simplify_power(Op power, Editor& editor) {
  const auto operation = scalar_operation(power);
  if (!operation || operation->scalar_first) return no_match();
  const float exponent = operation->scalar;
  if (exponent != 2 && std::abs(exponent) != 0.5F) return no_match();
  const OpCode root = exponent > 0 ? OpCode::Sqrt : OpCode::Rsqrt;
  return editor.replace(power, editor.op(exponent == 2 ? OpCode::Square : root, {operation->x}));
}

Outcome negate_instead_of_subtracting(Op subtract, Editor& editor) {
  const auto operation = is_plain(subtract, OpCode::Sub) ? scalar_operation(subtract) : std::nullopt;
  if (!operation || !operation->scalar_first || operation->scalar != 0) return no_match();
  return editor.replace(subtract, editor.op(OpCode::Neg, {operation->x}));
}

// For 1 - z, z.
Tensor complement_of(Tensor tensor) {
  const Op op = private_source_of(tensor);
  const auto operation = is_plain(op, OpCode::Sub) ? scalar_operation(op) : std::nullopt;
  return operation && operation->scalar_first && operation->scalar == 1 ? operation->x : Tensor();
}

// (1 - z) * n + z * h -> n + z * (h - n), as at the end of a GRU step
Outcome shorten_interpolation(Op sum, Editor& editor) {
  const Op left = private_source_of(sum.input(0));
  const Op right = private_source_of(sum.input(1));
  if (!is_plain(left, OpCode::Mul) || !is_plain(right, OpCode::Mul)) return no_match();
  for (const auto& [fading, growing] : {std::pair(left, right), std::pair(right, left)}) {
    for (const int side : {0, 1}) {
      const Tensor z = complement_of(fading.input(side));
      if (!z || (growing.input(0) != z && growing.input(1) != z)) continue;
      // With a mask for z, h may be a huge filler, which would swallow n.
      if (!z.producer().is(OpCode::Logistic)) return decline("the weight does not come from a LOGISTIC");
      const Tensor n = fading.input(1 - side);
      // Likewise a large n would swallow h where z is near 1.
      if (!n.producer().is(OpCode::Tanh)) return decline("the value that fades does not come from a TANH");
      const Tensor h = growing.input(growing.input(0) == z ? 1 : 0);
      const Tensor step = editor.op(OpCode::Mul, {z, editor.op(OpCode::Sub, {h, n})});
      return editor.replace(sum, editor.copy(sum, {n, step}).output());
    }
  }
  return no_match();
}

// Whether the other inputs still give the result its shape when one input shrinks to `smaller`.
bool can_broadcast(Op op, int input, const Shape& smaller) {
  const Shape& result = op.output().shape();
  if (result.rank() > highest_broadcast_rank || !result.is_static()) return false;
  const DType dtype = op.output().dtype();
  if (dtype != DType::Float32 && dtype != DType::Int8 && dtype != DType::Int32) return false;
  Shape shape = smaller;
  for (int i = 0; i < op.input_count(); ++i) {
    if (i != input) shape = broadcast(shape, op.input(i).shape()).value_or(Shape());
  }
  return shape == result;
}

Outcome broadcast_instead_of_repeating(Op op, Editor& editor) {
  for (int i = 0; i < op.input_count(); ++i) {
    const Op repeat = source_of(op.input(i));
    if (!repeat.is_any({OpCode::Fill, OpCode::BroadcastTo, OpCode::Tile})) continue;
    const int data = repeat.is(OpCode::Fill) ? 1 : 0;
    const Tensor x = repeat.input(data);
    if (!keeps_encoding(repeat, data) || !broadcasts_into(x.shape(), repeat.output().shape()) ||
        !can_broadcast(op, i, x.shape()))
      return decline("broadcasting would not give the same shape");
    std::vector<Tensor> inputs = op.inputs();
    inputs[i] = x;
    if (const auto objection = editor.objection_to_edit(op, inputs, op.attributes(), repeat))
      return decline(*objection);
    op.set_input(i, x);
    return changed();
  }
  return no_match();
}

Outcome shrink_uniform_constant(Op op, Editor& editor) {
  // TFLite Micro broadcasts slowly, so a short constant is better left whole.
  constexpr std::int64_t fewest_elements = 256;
  for (int i = 0; i < op.input_count(); ++i) {
    const Tensor input = op.input(i);
    if (!input.is_constant() || input.shape().element_count() < fewest_elements || !is_float32(input)) continue;
    const auto value = uniform_value(input);
    if (!value || !can_broadcast(op, i, {})) continue;
    op.set_input(i, editor.scalar(*value));
    return changed();
  }
  return no_match();
}

// select(not c, a, b) -> select(c, b, a)
Outcome swap_select_arms(Op select, Editor& editor) {
  const Op negation = private_source_of(select.input(0));
  if (!negation.is(OpCode::LogicalNot)) return no_match();
  return editor.replace(select, editor.copy(select, {negation.input(0), select.input(2), select.input(1)}).output());
}

}  // namespace

Rules arithmetic_rules() {
  const std::vector<OpCode> basic{OpCode::Add, OpCode::Sub, OpCode::Mul, OpCode::Div};
  std::vector<OpCode> broadcasting = codes_with(Trait::Broadcasts);
  // Delegates want its slopes in the shape that they have.
  std::erase(broadcasting, OpCode::Prelu);
  return {
      {"merge-constant-operands", "Makes one of two additions, or two multiplications, of constants", basic,
       merge_constant_operands, Rounds},
      {"multiply-by-reciprocal",
       "Turns DIV by a constant into MUL",
       {OpCode::Div},
       multiply_by_reciprocal,
       Rounds | Late},
      {"divide-by-root", "Turns DIV by a SQRT into MUL by an RSQRT", {OpCode::Div}, divide_by_root, Rounds},
      {"simplify-power",
       "Turns POW by 2, 0.5 or -0.5 into SQUARE, SQRT or RSQRT",
       {OpCode::Pow},
       simplify_power,
       Rounds},
      {"negate-instead-of-subtracting", "Turns 0 - x into NEG", {OpCode::Sub}, negate_instead_of_subtracting, Late},
      {"shorten-interpolation", "Computes (1-z)*n + z*h as n + z*(h-n)", {OpCode::Add}, shorten_interpolation, Rounds},
      {"broadcast-instead-of-repeating", "Drops a TILE, BROADCAST_TO or FILL that its reader can do by broadcasting",
       broadcasting, broadcast_instead_of_repeating},
      {"shrink-uniform-constant", "Replaces a long operand of equal values by one number", broadcasting,
       shrink_uniform_constant},
      {"swap-select-arms",
       "Drops the LOGICAL_NOT before a SELECT",
       {OpCode::Select, OpCode::SelectV2},
       swap_select_arms},
  };
}

}  // namespace tflpipe::optimize
