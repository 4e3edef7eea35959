#include "convert/conversions.h"

#include "ops/definition.h"
#include "plan.h"

namespace tflpipe::quantizer {
namespace {

bool is_byte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

bool loses_nothing(Op conversion) {
  if (!has_property(conversion, Property::Converts) || !has_encoding(conversion.input(0))) return false;
  const TensorType& from = conversion.input(0).type();
  const TensorType& to = conversion.output().type();
  if (to.dtype == DType::Float32) return true;
  return is_byte(from.dtype) && is_byte(to.dtype) && Encoding::of(from).shifted_to(to.dtype) == Encoding::of(to);
}

Outcome merge(Op conversion, Rewriter& rewriter) {
  const Tensor input = conversion.input(0);
  const TensorType& result = conversion.output().type();
  if (input.type().same_encoding(result)) return rewriter.replace(conversion, input);
  if (!loses_nothing(input.producer())) return no_match();

  const Tensor source = input.producer().input(0);
  if (source.type().same_encoding(result)) return rewriter.replace(conversion, source);
  if (result.dtype != DType::Float32 &&
      (result.quantization.is_per_axis() || !can_requantize(source.dtype(), result.dtype))) {
    return decline("no kernel converts between these types directly");
  }
  conversion.set_input(0, source);
  return changed();
}

}  // namespace

bool can_requantize(DType from, DType to) {
  // LiteRT 2.19 cannot go from 8 bits to 16, though later releases and TFLite Micro can.
  return (is_byte(from) && is_byte(to)) || (from == DType::Int16 && (to == DType::Int8 || to == DType::Int16));
}

Tensor add_form(Tensor source, Encoding encoding) {
  return source.graph().add_tensor(encoding.type(source.shape()), derived_name(source, to_string(encoding.dtype)));
}

Tensor add_float_form(Tensor source) {
  return source.graph().add_tensor({DType::Float32, source.shape()}, derived_name(source, "float"));
}

Tensor add_successor(Tensor old, const TensorType& type, std::string_view suffix) {
  const Tensor successor = old.graph().add_tensor(type, old.name());
  old.set_name(derived_name(old, suffix));
  return successor;
}

void add_conversion(Tensor from, Tensor to, Op before) {
  const Graph graph = from.graph();
  if (is_float32(to) || is_float32(from) || can_requantize(from.dtype(), to.dtype())) {
    graph.add_op(is_float32(to) ? OpCode::Dequantize : OpCode::Quantize, {&from, 1}, {&to, 1}, {}, before);
    return;
  }
  const Tensor real = add_float_form(from);
  add_conversion(from, real, before);
  add_conversion(real, to, before);
}

Rewrite merge_conversions() {
  return {
      "merge-conversions", "Shortens chains of QUANTIZE and DEQUANTIZE", {OpCode::Quantize, OpCode::Dequantize}, merge};
}

}  // namespace tflpipe::quantizer
