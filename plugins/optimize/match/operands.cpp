#include "match/operands.h"

#include <algorithm>

namespace tflpipe::optimize {
namespace {

Op if_matchable(Op op) { return is_pure(op) && is_ranked(op) ? op : Op(); }

}  // namespace

bool is_pure(Op op) { return op && op.output_count() > 0 && !op.has_effects() && op.output(); }

bool is_ranked(Op op) {
  const auto is_unranked = [](Tensor tensor) { return tensor && !tensor.shape().has_rank(); };
  for (int i = 0; i < op.input_count(); ++i) {
    if (is_unranked(op.input(i))) return false;
  }
  return !is_unranked(op.output());
}

Op source_of(Tensor tensor) { return if_matchable(tensor.producer()); }

Op private_source_of(Tensor tensor) { return tensor && tensor.use_count() == 1 ? source_of(tensor) : Op(); }

Op private_reader_of(Tensor tensor) { return if_matchable(tensor.only_reader()); }

bool is_plain(Op op, OpCode code) { return op.is(code) && op.get(attr::activation) == Activation::None; }

bool is_float32(Tensor tensor) { return tensor && tensor.dtype() == DType::Float32; }

bool keeps_encoding(Op op, int input) {
  const TensorType& type = op.input(input).type();
  return type.same_encoding(op.output().type()) && !type.quantization.is_per_axis();
}

bool can_reshape_to(const Shape& shape) {
  return shape.has_rank() && shape.element_count() > 0 && std::ranges::count(shape.dims(), true, &Dim::dynamic) <= 1;
}

std::optional<int> axis_after_reshape(const Shape& from, int axis, const Shape& to) {
  const std::int64_t rows = volume(from, 0, axis);
  std::optional<int> found;
  std::int64_t product = 1;
  for (int i = 0; i < to.rank(); product *= to[i++]) {
    if (product == rows) found = i;
  }
  return found;
}

bool is_non_negative(Tensor tensor) {
  constexpr int furthest = 8;
  Op op = tensor.producer();
  for (int step = 0; op && step < furthest; ++step) {
    if (!is_float(op.output().dtype()) && !op.output().type().is_quantized()) return false;
    if (has_property(op, Property::NonNegative)) return true;
    if (has_trait(op, Trait::FusesActivation)) {
      const Activation activation = op.get(attr::activation);
      if (activation == Activation::Relu || activation == Activation::Relu6) return true;
    }
    // The maximum of no elements is negative.
    const bool picks = has_trait(op, Trait::MovesData) ||
                       (has_property(op, Property::CommutesWithClamping) && !has_trait(op, Trait::Reduces));
    if (!picks || op.output_count() != 1 || data_inputs(op) != std::vector{0} || !keeps_encoding(op)) return false;
    op = op.input(0).producer();
  }
  return false;
}

std::optional<float> uniform_float(Tensor tensor) {
  return is_float32(tensor) ? uniform_value(stored_constant(tensor)) : std::nullopt;
}

bool same_value(Tensor a, Tensor b) {
  if (a == b) return true;
  const auto is_comparable = [](Tensor t) { return t.is_constant() && !t.is_sparse() && !t.block_quantization(); };
  return is_comparable(a) && is_comparable(b) && a.type() == b.type() && a.stored_bytes() == b.stored_bytes();
}

Tensor move_constant(const Builder& builder, Tensor tensor, const std::function<Tensor(Tensor)>& move) {
  const Tensor stored = stored_constant(tensor);
  const Tensor moved = move(stored);
  if (moved == stored) return tensor;
  return stored == tensor ? moved : builder.copy(tensor.producer(), {moved}).output();
}

Outcome absorb(Op op, Tensor input) {
  const Tensor result = op.output();
  // Only `op` leads on from `input`, but there may be an operator between them.
  if (const Op reader = input.only_reader(); reader != op) op.graph().remove(reader);
  op.graph().remove(op);
  input.producer().set_output(targets::output_index(input), result);
  return changed();
}

}  // namespace tflpipe::optimize
