#include "prepare.h"

#include <algorithm>

#include "ops/definition.h"
#include "targets/source.h"
#include "tflpipe/builder.h"
#include "tflpipe/facts.h"

namespace tflpipe::onnx {
namespace {

bool takes_bytes_as_they_are(Op op) {
  return op.output() && quantization_rule(op.code(), op.output().dtype()) == QuantizationRule::Shared &&
         !op.is_any({OpCode::Concatenation, OpCode::Relu6});
}

void show_changes_of_scale(Op op) {
  const TensorType result = op.output().type();
  for (const int index : data_inputs(op)) {
    const TensorType type = op.input(index).type();
    if (type.dtype != result.dtype || type.same_encoding(result)) continue;
    if (type.quantization.is_per_axis() || result.quantization.is_per_axis()) continue;
    op.set_input(index, Builder(op).op(OpCode::Bitcast, {op.input(index)}, {}, result.with_shape(type.shape)));
  }
}

// Only QUANTIZE and DEQUANTIZE mind the scale of an int32 or int64 activation. Floats could not hold all its values.
void drop_idle_scale(Tensor tensor) {
  if (!tensor || !tensor.type().is_quantized() || bit_width(tensor.dtype()) < 32) return;
  const auto minds_scale = [](Op op) { return has_property(op, Property::Converts) || macs(op) > 0; };
  if (tensor.producer() && minds_scale(tensor.producer())) return;
  if (std::ranges::none_of(tensor.uses(), minds_scale, &Use::op)) tensor.set_type({tensor.dtype(), tensor.shape()});
}

bool may_give_any_rank(Op op) {
  if (std::ranges::any_of(op.inputs(), [](Tensor input) { return input && !input.shape().has_rank(); })) return true;
  if (op.is(OpCode::Squeeze)) return op.get(attr::squeeze_dims).empty();
  return op.is(OpCode::Reshape) && op.input(1) && !op.input(1).is_constant();
}

// A file may call a shape static that follows from a dynamic input or from values, so none is taken on trust.
// And it stores a tensor of unknown rank as a scalar.
void infer_shapes_afresh(Graph graph) {
  const std::vector<InferredTensor> inferred = infer_shapes(graph);
  for (const Op op : graph.ops()) {
    for (const Tensor result : op.outputs()) {
      const bool is_unranked = result.shape().rank() == 0 && may_give_any_rank(op);
      const Shape unknown = is_unranked ? Shape::unranked() : lowering::all_dynamic(result.shape());
      result.set_shape(inferred[result.id()].shape.value_or(unknown));
    }
  }
}

}  // namespace

void prepare(Graph graph) {
  for (const Tensor tensor : graph.tensors()) drop_idle_scale(tensor);
  for (const Op op : graph.ops()) {
    if (takes_bytes_as_they_are(op)) show_changes_of_scale(op);
  }
  infer_shapes_afresh(graph);
}

}  // namespace tflpipe::onnx
