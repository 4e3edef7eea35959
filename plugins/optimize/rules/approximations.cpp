// Rules that change results. Only the `approximate` pass has them.

#include "match/weighted_op.h"
#include "rule.h"

namespace tflpipe::optimize {
namespace {

// Loses the rounding and the clipping.
Outcome drop_quantization_round_trip(Op dequantize, Editor& editor) {
  const Op quantize = source_of(dequantize.input(0));
  if (!quantize.is(OpCode::Quantize) || !is_float32(quantize.input(0))) return no_match();
  return editor.replace(dequantize, quantize.input(0));
}

bool has_one_scale(Tensor tensor) { return tensor.type().is_quantized() && !tensor.quantization().is_per_axis(); }

// Rounds once, in integers, rather than twice.
Outcome requantize_directly(Op outer, Editor& editor) {
  const Op inner = private_source_of(outer.input(0));
  if (!has_property(inner, Property::Converts) || !has_one_scale(outer.output())) return no_match();
  const Tensor x = inner.input(0);
  const bool has_kernel = is_float32(x) || (has_one_scale(x) && bit_width(x.dtype()) == 8);
  if (!has_kernel || bit_width(outer.output().dtype()) != 8) return no_match();
  if (const auto objection = editor.objection_to_edit(outer, {x}, outer.attributes(), inner))
    return decline(*objection);
  outer.set_input(0, x);
  return changed();
}

// Loses one rounding, and the saturation of the old scale.
Outcome requantize_in_producer(Op op, Editor& /*editor*/) {
  const Tensor x = op.input(0);
  const Op producer = private_source_of(x);
  if (!has_trait(producer, Trait::FusesActivation) || !has_one_scale(x) || keeps_encoding(op)) return no_match();
  if (x.dtype() != op.output().dtype() || bit_width(x.dtype()) != 8 || !has_one_scale(op.output())) return no_match();
  const QuantizationRule rule = quantization_rule(producer.code(), x.dtype());
  if (rule != QuantizationRule::Free && rule != QuantizationRule::Weighted)
    return decline("the producer cannot choose its scale");
  if (const auto activation = as_activation(op.code())) {
    if (!is_plain(producer, producer.code())) return decline("the producer has an activation already");
    producer.set(attr::activation, *activation);
  }
  return absorb(op, x);
}

// Where the function saturates, a tie becomes a winner.
Outcome drop_function_before_arg_max(Op op, Editor& /*editor*/) {
  const Op function = private_source_of(op.input(0));
  const bool along_last_axis = has_property(function, Property::NormalizesExponentials);
  if (!along_last_axis && !has_property(function, Property::Increasing)) return no_match();
  if (along_last_axis && (named_axes(op) != Ints{op.input(0).shape().rank() - 1} || function.get(attr::beta) <= 0)) {
    return decline("the softmax does not keep the order along that axis");
  }
  if (function.input(0).dtype() != function.output().dtype()) return no_match();
  op.set_input(0, function.input(0));
  return changed();
}

// An index out of range gave zeros, and now fails.
Outcome look_up_instead_of_one_hot(Op dense, Editor& editor) {
  const Op one_hot = private_source_of(dense.input(0));
  const auto layer = one_hot.is(OpCode::OneHot) ? WeightedOp::of(dense) : std::nullopt;
  if (!layer || !is_float32(layer->weights()) || !layer->weights().is_constant() || !layer->is_dense())
    return no_match();
  const Tensor indices = one_hot.input(0);
  const int axis = one_hot.get(attr::axis);
  if (indices.dtype() != DType::Int32 || indices.shape().rank() != 1 || (axis != -1 && axis != 1)) return no_match();
  if (uniform_float(one_hot.input(2)) != 1.0F || uniform_float(one_hot.input(3)) != 0.0F) return no_match();
  if (!is_plain(dense, OpCode::FullyConnected)) return decline("the layer has an activation");

  const Tensor table = editor.transpose(layer->weights(), {1, 0});
  const Tensor rows = editor.op(OpCode::EmbeddingLookup, {indices, table}, {}, dense.output().type());
  return editor.replace(dense, layer->bias() ? editor.op(OpCode::Add, {rows, layer->bias()}) : rows);
}

// An infinity or NaN gave NaN.
Outcome fold_product_with_zero(Op product, Editor& editor) {
  const auto scaling = scalar_operation(product);
  const TensorType& type = product.output().type();
  if (!scaling || scaling->scalar != 0 || !type.shape.is_static() || type.byte_size() == 0) return no_match();
  if (type.byte_size() > editor.allowance().max_growth()) return decline("the zeros would grow the file");
  return editor.replace(product, editor.constant(Array::zeros(type.dtype, type.shape)));
}

}  // namespace

Rules approximation_rules() {
  return {
      {"drop-quantization-round-trip",
       "Drops a QUANTIZE and the DEQUANTIZE after it",
       {OpCode::Dequantize},
       drop_quantization_round_trip},
      {"requantize-directly", "Makes one QUANTIZE of two changes of scale", {OpCode::Quantize}, requantize_directly},
      {"requantize-in-producer",
       "Has an operator write the scale that a QUANTIZE or RELU after it would give",
       {OpCode::Quantize, OpCode::Relu, OpCode::Relu6},
       requantize_in_producer},
      {"drop-function-before-arg-max",
       "Drops a rising function before ARG_MAX or ARG_MIN",
       {OpCode::ArgMax, OpCode::ArgMin},
       drop_function_before_arg_max},
      {"look-up-instead-of-one-hot",
       "Turns ONE_HOT, then FULLY_CONNECTED, into EMBEDDING_LOOKUP",
       {OpCode::FullyConnected},
       look_up_instead_of_one_hot},
      {"fold-product-with-zero",
       "Replaces x * 0 by zeros, as with a recurrent layer's first state",
       {OpCode::Mul},
       fold_product_with_zero},
  };
}

}  // namespace tflpipe::optimize
