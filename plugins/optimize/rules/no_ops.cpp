// Operators that give back their input.

#include <algorithm>

#include "match/operands.h"
#include "match/selection.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

Outcome bypass(Op op, const Editor& editor, int input) {
  if (!keeps_encoding(op, input)) return decline("it changes the scale or the type");
  return editor.replace(op, op.input(input));
}

/// The value of input 1 with which it changes nothing.
std::optional<float> neutral_value(const OpDefinition& definition) {
  if (definition.no_op != NoOp::WithZeros && definition.no_op != NoOp::WithOnes) return std::nullopt;
  return definition.no_op == NoOp::WithOnes ? 1 : 0;
}

bool moves_nothing(Op op) {
  const OpDefinition& definition = definition_of(op.code());
  if (definition.traits.contains(Trait::Broadcasts) || !is_plain(op, op.code())) return false;
  if (const auto neutral = neutral_value(definition)) return uniform_value(op.input(1)) == neutral;
  if (definition.no_op == NoOp::WithOnePart) return data_inputs(op).size() == 1 && op.output_count() == 1;
  if (definition.no_op == NoOp::WithUnitWindow) {
    const auto [height, width] = window_of(op).value();
    return height.size == 1 && width.size == 1 && height.stride == 1 && width.stride == 1;
  }
  if (has_property(op, Property::Resizes))
    return op.input(0).shape().is_static() && op.input(0).shape() == op.output().shape();
  // Equal shapes are no proof here: a stride of -1 reverses.
  const auto selection = Selection::of(op);
  return selection && selection->takes_whole_except({});
}

Outcome remove_empty_move(Op op, Editor& editor) {
  return moves_nothing(op) ? bypass(op, editor, data_index(op)) : no_match();
}

Outcome remove_empty_conversion(Op op, Editor& editor) {
  return keeps_encoding(op) ? editor.replace(op, op.input(0)) : no_match();
}

Outcome remove_neutral_operand(Op op, Editor& editor) {
  const float neutral = neutral_value(definition_of(op.code())).value();
  for (const int side : {1, 0}) {
    const Tensor operand = op.input(side);
    if (side == 0 && !has_trait(op, Trait::Commutative)) break;
    if (uniform_value(stored_constant(operand)) != neutral) continue;

    const Tensor x = op.input(1 - side);
    if (x.type().is_quantized()) return decline("a quantised kernel rescales even a neutral operand");
    if (!broadcasts_into(operand.shape(), x.shape())) return decline("the constant widens the other operand");
    if (is_plain(op, op.code())) return bypass(op, editor, 1 - side);
    const auto activation = as_operator(op.get(attr::activation));
    if (!is_float32(x) || (activation != OpCode::Relu && activation != OpCode::Relu6))
      return decline("it has a fused activation");
    return editor.replace(op, editor.op(*activation, {x}));
  }
  return no_match();
}

Outcome remove_unit_reduction(Op op, Editor& editor) {
  const Tensor x = op.input(0);
  const auto axes = named_axes(op);
  if (!axes || !std::ranges::all_of(*axes, [&](std::int64_t axis) { return is_unit(x.shape().dim(axis)); }))
    return no_match();
  if (!keeps_encoding(op)) return decline("it changes the scale or the type");
  if (x.shape() == op.output().shape()) return editor.replace(op, x);
  if (!can_reshape_to(op.output().shape())) return decline("more than one size is only known at run time");
  return editor.replace(op, editor.reshape(x, op.output().shape()));
}

// f(f(x)) -> f(x); also RELU and ABS of what cannot be negative.
Outcome remove_repeated_function(Op op, Editor& editor) {
  const Tensor x = op.input(0);
  const bool repeats = source_of(x).is(op.code());
  const bool is_idle = definition_of(op.code()).no_op == NoOp::AboveZero && is_non_negative(x);
  return repeats || is_idle ? bypass(op, editor, 0) : no_match();
}

Outcome remove_double_negation(Op outer, Editor& editor) {
  const Op inner = source_of(outer.input(0));
  if (!inner.is(outer.code()) || outer.output().type().is_quantized()) return no_match();
  return editor.replace(outer, inner.input(0));
}

}  // namespace

Rules no_op_rules() {
  const auto has_neutral_operand = [](const OpDefinition& definition) {
    return definition.traits.contains(Trait::Broadcasts) && neutral_value(definition);
  };
  return {
      {"remove-empty-move",
       "Removes a pad, slice, gather, tile, resize, pool, split or join that changes nothing",
       {},
       remove_empty_move},
      {"remove-empty-conversion",
       "Removes a CAST or QUANTIZE to the type that its input has",
       {OpCode::Cast, OpCode::Quantize},
       remove_empty_conversion,
       AnyShape},
      {"remove-neutral-operand", "Removes x+0, x-0, x*1, x/1, x^1, x AND true and x OR false",
       codes_where(has_neutral_operand), remove_neutral_operand},
      {"remove-unit-reduction", "Removes a reduction over axes of size one", codes_with(Trait::Reduces),
       remove_unit_reduction},
      {"remove-repeated-function", "Removes a clamp, ABS or rounding that its input has had already",
       codes_with(Trait::Idempotent), remove_repeated_function},
      {"remove-double-negation",
       "Removes two NEGs, or two LOGICAL_NOTs, in a row",
       {OpCode::Neg, OpCode::LogicalNot},
       remove_double_negation},
  };
}

}  // namespace tflpipe::optimize
