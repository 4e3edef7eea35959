#include "rounding_guard.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "match/affine.h"

namespace tflpipe::optimize {
namespace {

// (x + c) - c, with a large c, is how a graph without ROUND rounds.
bool rounds_by_shifting(Op op) {
  const auto as_shift = [](Op candidate) {
    auto shift = has_property(candidate, Property::AddsOperands) ? scalar_operation(candidate) : std::nullopt;
    if (shift && candidate.is(OpCode::Sub) && !shift->scalar_first) shift->scalar = -shift->scalar;
    return shift;
  };
  const auto back = as_shift(op);
  const auto there =
      back && std::abs(back->scalar) > largest_foldable_shift ? as_shift(back->x.producer()) : std::nullopt;
  return there && there->scalar == -back->scalar;
}

Discontinuity discontinuity_at(Op op) {
  bool reads_floats = false;
  bool reads_quantized = false;
  for (int i = 0; i < op.input_count(); ++i) {
    reads_floats |= is_float32(op.input(i));
    reads_quantized |= op.input(i) && op.input(i).type().is_quantized();
  }
  if (!reads_floats) return Discontinuity::None;
  if (reads_quantized || has_property(op, Property::Quantizes) || rounds_by_shifting(op))
    return Discontinuity::Quantizer;
  if (has_property(op, Property::Discontinuous)) return Discontinuity::Decision;
  if (has_property(op, Property::ReadsOnlyShape)) return Discontinuity::None;
  for (int i = 0; i < op.output_count(); ++i) {
    const Tensor result = op.output(i);
    if (result && (is_integer(result.dtype()) || result.dtype() == DType::Bool)) return Discontinuity::Decision;
  }
  return Discontinuity::None;
}

// Whole numbers add up alike in any order, as in a box filter or a count.
bool adds_rounded_products(Op op) {
  const Tensor weights = targets::weights_of(op);
  if (!weights.is_constant() || !is_float32(weights)) return static_cast<bool>(weights);
  const Array values = weights.value();
  return std::ranges::any_of(values.view<float>(), [](float weight) { return weight != std::trunc(weight); });
}

// Its results include numbers, such as a limit, that are the same however its inputs were rounded.
bool gives_exact_numbers(Op op) {
  const auto activation = as_operator(op.get(attr::activation));
  return has_property(op, Property::Clamps) || (activation && activation != OpCode::Relu) ||
         discontinuity_at(op) != Discontinuity::None;
}

// By operator id: whether it works on floats whose last bits differ from one runtime to the next.
std::vector<bool> find_inexact(Graph graph, const std::vector<Op>& ops) {
  std::vector<bool> is_inexact(graph.op_id_limit());
  const auto varies = [&](Tensor tensor) {
    const Op producer = tensor.producer();
    return producer && is_inexact[producer.id()] && is_float32(tensor) && !gives_exact_numbers(producer);
  };
  for (const Op op : ops) {
    // Arithmetic mixes its inputs, while a CONCATENATION or SELECT passes an exact one on as it is.
    std::vector<Tensor> inputs = op.inputs();
    std::erase_if(inputs, [](Tensor input) { return !is_float32(input); });
    const auto varying = std::ranges::count_if(inputs, varies);
    const bool mixes = !has_trait(op.code(), Trait::MovesData);
    is_inexact[op.id()] = (varying > 0 && (mixes || varying == std::ssize(inputs))) || adds_rounded_products(op);
  }
  return is_inexact;
}

}  // namespace

Discontinuity worst_discontinuity(const Model& model) {
  Discontinuity worst = Discontinuity::None;
  for (const Graph graph : model.graphs()) {
    for (int id = 0; id < graph.op_id_limit() && worst != Discontinuity::Quantizer; ++id) {
      if (const Op op = graph.op(id)) worst = std::max(worst, discontinuity_at(op));
    }
  }
  return worst;
}

void RoundingGuard::search() {
  if (worst_ == Discontinuity::None) return;
  const std::vector<Op> ops = graph_.ops();
  const std::vector<bool> is_inexact = find_inexact(graph_, ops);
  std::vector<Discontinuity> leads_to(graph_.tensor_id_limit(), Discontinuity::None);
  for (const Tensor output : is_called_ ? graph_.outputs() : std::vector<Tensor>{}) leads_to[output.id()] = worst_;

  is_protected_.assign(graph_.tensor_id_limit(), false);
  is_active_ = false;
  for (const Op op : std::views::reverse(ops)) {
    Discontinuity ahead = Discontinuity::None;
    for (const Tensor result : op.outputs())
      ahead = std::max(ahead, result ? leads_to[result.id()] : Discontinuity::None);
    if (ahead == Discontinuity::Decision && is_inexact[op.id()]) ahead = Discontinuity::None;
    if (ahead != Discontinuity::None && is_float32(op.output())) {
      is_protected_[op.output().id()] = true;
      is_active_ = true;
    }
    const bool hands_over = has_property(op, Property::WritesResource) || !op.subgraphs().empty();
    ahead = hands_over ? worst_ : std::max(ahead, discontinuity_at(op));
    for (const Tensor input : op.inputs()) {
      if (input) leads_to[input.id()] = std::max(leads_to[input.id()], ahead);
    }
  }
}

bool RoundingGuard::protects(Op op) const {
  if (!is_active_ || !is_float32(op.output())) return false;
  return op.output().id() >= std::ssize(is_protected_) || is_protected_[op.output().id()];
}

}  // namespace tflpipe::optimize
