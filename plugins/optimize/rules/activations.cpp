// Clamps and leaky slopes: recognised, and fused into the operators before them.

#include <algorithm>
#include <cmath>
#include <limits>

#include "cost.h"
#include "match/affine.h"
#include "match/weighted_op.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Clamping to both, if they overlap.
ClampRange operator&(ClampRange a, ClampRange b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

std::optional<OpCode> clamp_to(ClampRange bounds) {
  const auto codes = codes_where([&](const OpDefinition& definition) { return definition.clamp == bounds; });
  return codes.empty() ? std::nullopt : std::optional(codes.front());
}

std::optional<ClampRange> bounds_of(std::optional<OpCode> code) {
  return code ? definition_of(*code).clamp : std::nullopt;
}

struct Clamping {
  Tensor x;
  ClampRange bounds;
};

std::optional<Clamping> clamping_of(Op op) {
  if (!op) return std::nullopt;
  if (const auto bounds = bounds_of(op.code())) return Clamping{op.input(0), *bounds};
  const auto limit = op.is_any({OpCode::Maximum, OpCode::Minimum}) ? scalar_operation(op) : std::nullopt;
  if (!limit) return std::nullopt;
  return Clamping{limit->x,
                  op.is(OpCode::Maximum) ? ClampRange{limit->scalar, infinity} : ClampRange{-infinity, limit->scalar}};
}

// A clamp commutes with moving data, so it can join an operator that lies behind transposes, reshapes and slices.
Outcome fuse_clamp(Op last, Tensor x, ClampRange bounds, const Editor& editor) {
  const Upstream way = trace_upstream(x);
  if (!has_trait(way.producer, Trait::FusesActivation)) {
    const bool is_shared = has_trait(x.producer(), Trait::FusesActivation) && x.use_count() > 1;
    return is_shared ? decline("the value before the activation is needed too") : no_match();
  }
  if (way.passes_a_split()) return decline("the other parts of a split are not clamped");
  if (!is_float32(x) && !x.type().is_quantized()) return no_match();
  if (!x.type().same_encoding(last.output().type())) return decline("it changes the scale");

  const Activation present = way.producer.get(attr::activation);
  const auto present_bounds = present == Activation::None ? ClampRange{} : bounds_of(as_operator(present));
  const auto code = present_bounds ? clamp_to(*present_bounds & bounds) : std::nullopt;
  const auto activation = code ? as_activation(*code) : std::nullopt;
  if (!activation) return decline("no fused activation has these bounds");
  const Attributes fused = Attributes(way.producer.attributes()).set(attr::activation, *activation);
  if (const auto objection = editor.objection_to_edit(way.producer, way.producer.inputs(), fused, last))
    return decline(*objection);

  way.producer.set_attributes(fused);
  return absorb(last, way.renew_tensors());
}

Outcome fuse_activation(Op op, Editor& editor) {
  const auto clamping = clamping_of(op);
  return clamping ? fuse_clamp(op, clamping->x, clamping->bounds, editor) : no_match();
}

Outcome recognize_clamp(Op outer, Editor& editor) {
  const auto second = is_float32(outer.output()) ? clamping_of(outer) : std::nullopt;
  if (!second) return no_match();
  const Op inner = private_source_of(second->x);
  if (const auto first = clamping_of(inner)) {
    const ClampRange bounds = first->bounds & second->bounds;
    if (const auto code = clamp_to(bounds)) {
      const Tensor clamped = editor.op(*code, {first->x});
      Outcome alone = editor.replace(outer, clamped);
      if (alone.kind == Outcome::Kind::Changed) return alone;
      // More runtimes have the fused form, which needs `x` to have no other reader.
      editor.graph().remove(clamped.producer());
      return fuse_clamp(outer, first->x, bounds, editor).kind == Outcome::Kind::Changed ? changed() : alone;
    }
  }
  if (!outer.is(OpCode::Maximum) || clamp_to(second->bounds) != OpCode::Relu) return no_match();
  return editor.replace(outer, editor.op(OpCode::Relu, {second->x}));
}

// max(x, a * x) for a from 0 to 1
Outcome recognize_leaky_relu(Op maximum, Editor& editor) {
  for (const int side : {0, 1}) {
    const Op product = private_source_of(maximum.input(side));
    const auto slope = is_plain(product, OpCode::Mul) ? scalar_operation(product) : std::nullopt;
    if (!slope || slope->x != maximum.input(1 - side)) continue;
    if (!std::isnormal(slope->scalar) || slope->scalar < 0 || slope->scalar > 1)
      return decline("the slope is not between 0 and 1");
    return editor.replace(maximum,
                          editor.op(OpCode::LeakyRelu, {slope->x}, Attributes().set(attr::alpha, slope->scalar)));
  }
  return no_match();
}

// 1 if `tensor` is min(x, 0), -1 if it is relu(-x), else 0.
float sign_of_negative_arm(Tensor tensor, Tensor x) {
  const auto clamping = clamping_of(private_source_of(tensor));
  if (!clamping) return 0;
  if (clamping->x == x) return clamping->bounds == ClampRange{-infinity, 0} ? 1 : 0;
  const Op negation = private_source_of(clamping->x);
  return negation.is(OpCode::Neg) && negation.input(0) == x && clamp_to(clamping->bounds) == OpCode::Relu ? -1 : 0;
}

// relu(x) + a * min(x, 0), or relu(x) - a * relu(-x)
Outcome recognize_prelu(Op sum, Editor& editor) {
  if (!is_plain(sum, sum.code())) return no_match();
  for (const int side : {0, 1}) {
    const Op positive = private_source_of(sum.input(side));
    if (!positive.is(OpCode::Relu) || (side == 1 && sum.is(OpCode::Sub))) continue;
    const Op product = private_source_of(sum.input(1 - side));
    const auto scaling = is_plain(product, OpCode::Mul) ? Affine::of(product) : std::nullopt;
    const Tensor x = positive.input(0);
    const float sign = scaling ? sign_of_negative_arm(scaling->x(), x) * (sum.is(OpCode::Sub) ? -1.0F : 1.0F) : 0;
    if (sign == 0) continue;
    if (x.shape().rank() == 0 || x.shape().rank() > highest_broadcast_rank || x.shape().dim(-1).dynamic)
      return no_match();
    auto slopes = scaling->per_channel(x.shape()[-1]);
    if (!slopes) return decline("the slope varies along another axis than the last");
    for (float& slope : *slopes) slope *= sign;
    const Shape shape = Shape{x.shape()[-1]}.padded_to(std::max(x.shape().rank() - 1, 1));
    return editor.replace(sum, editor.op(OpCode::Prelu, {x, editor.floats(shape, *slopes)}));
  }
  return no_match();
}

}  // namespace

Rules activation_rules() {
  return {
      {"fuse-activation",
       "Fuses RELU, RELU6 or RELU_N1_TO_1 into the operator before it",
       {OpCode::Relu, OpCode::Relu6, OpCode::ReluN1To1},
       fuse_activation,
       AnyShape},
      {"recognize-clamp",
       "Turns MAXIMUM and MINIMUM with constants into a RELU form",
       {OpCode::Maximum, OpCode::Minimum, OpCode::Relu, OpCode::Relu6},
       recognize_clamp},
      {"fuse-upper-bound",
       "Turns a fused RELU, then MINIMUM with 6, into a fused RELU6",
       {OpCode::Minimum},
       fuse_activation},
      {"recognize-leaky-relu", "Turns max(x, a*x) into LEAKY_RELU", {OpCode::Maximum}, recognize_leaky_relu},
      {"recognize-prelu", "Turns a sum of two RELU arms into PRELU", {OpCode::Add, OpCode::Sub}, recognize_prelu},
  };
}

}  // namespace tflpipe::optimize
