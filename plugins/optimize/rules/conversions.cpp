// Changes of type and scale, where leaving one out changes no bit.

#include <numeric>

#include "match/operands.h"
#include "rule.h"
#include "tflpipe/error.h"
#include "tflpipe/eval.h"

namespace tflpipe::optimize {
namespace {

bool is_byte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

Array run_unary(Op op, const Array& input) { return evaluate(op, {&input, 1}).front(); }

// The integer kernel rounds in its own way, so the two forms are compared on all 256 inputs.
Outcome merge_requantization(Op outer, Editor& editor) {
  const Op inner = outer.input(0).producer();
  if (!has_property(inner, Property::Converts) || !is_pure(inner)) return no_match();
  const Tensor x = inner.input(0);
  const TensorType& result = outer.output().type();
  if (!x.type().is_quantized() || x.quantization().is_per_axis() || result.quantization.is_per_axis())
    return no_match();
  if (inner.is(OpCode::Dequantize) && x.type().same_encoding(result) && bit_width(x.dtype()) <= 16) {
    return editor.replace(outer, x);
  }
  if (!is_byte(x.dtype()) || !is_byte(result.dtype) || !result.shape.has_rank()) return no_match();
  if (outer.input(0).use_count() > 1) return no_match();

  Ints values(256);
  std::iota(values.begin(), values.end(), range_of(x.dtype()).min);
  const Array all = Array::from_ints(x.dtype(), {std::ssize(values)}, values);
  const Tensor direct = editor.op(OpCode::Quantize, {x}, {}, result);
  try {
    if (run_unary(direct.producer(), all) != run_unary(outer, run_unary(inner, all))) {
      return decline("one step would round some values differently");
    }
  } catch (const ModelError& error) {
    return decline(error.what());
  }
  return editor.replace(outer, direct);
}

// pick(widen(x)) -> widen(pick(x)), which converts only what is picked
Outcome pick_before_widening(Op pick, Editor& editor) {
  const Op widen = private_source_of(pick.input(0));
  if (!widen.is_any({OpCode::Dequantize, OpCode::Cast}) || !is_byte(widen.input(0).dtype())) return no_match();
  const Tensor x = widen.input(0);
  if (pick.output().shape().element_count() >= x.shape().element_count() || x.is_sparse()) return no_match();
  if (x.quantization().is_per_axis() || x.block_quantization()) return decline("the scales vary along an axis");
  std::vector<Tensor> inputs = pick.inputs();
  inputs[0] = x;
  const Tensor picked = editor.op(pick.code(), inputs, pick.attributes(), x.type().with_shape(pick.output().shape()));
  return editor.replace(pick, editor.copy(widen, {picked}).output());
}

}  // namespace

Rules conversion_rules() {
  return {
      {"merge-requantization",
       "Makes one QUANTIZE, or none, of two changes of scale where no value differs",
       {OpCode::Quantize},
       merge_requantization,
       AnyShape},
      {"pick-before-widening",
       "Gathers or slices int8 values before DEQUANTIZE or CAST rather than after",
       {OpCode::Gather, OpCode::Slice, OpCode::StridedSlice},
       pick_before_widening},
  };
}

}  // namespace tflpipe::optimize
