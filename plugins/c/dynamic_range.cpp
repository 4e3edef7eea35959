#include "dynamic_range.h"

#include "targets/operands.h"
#include "targets/source.h"
#include "tflpipe/facts.h"

namespace tflpipe::c {
namespace {

Outcome expand_weights_first(Op op, Rewriter& rewriter) {
  if (!targets::is_hybrid(op)) return no_match();
  std::vector<Tensor> inputs = op.inputs();
  for (const int index : data_inputs(op)) {
    const Tensor weights = lowering::kernel_weights(op, index);
    if (weights.is_constant() && (weights.type().is_quantized() || weights.block_quantization()))
      inputs[index] = rewriter.op(OpCode::Dequantize, {weights}, {}, {DType::Float32, weights.shape()});
  }
  if (inputs == op.inputs()) return decline("its weights are not constant");
  for (int index = 0; index < op.input_count(); ++index) op.set_input(index, inputs[index]);
  if (op.get(attr::asymmetric_quantize_inputs)) op.set(attr::asymmetric_quantize_inputs, false);
  rewriter.context().set_fidelity(Fidelity::Lossy);
  return changed();
}

}  // namespace

Pass weight_only_pass() {
  return {.name = "dynamic-range-to-weight-only",
          .summary = "Runs dynamic-range layers in float32, with their weights still stored as integers",
          .rewrites = {{"expand-weights-first",
                        "Put a DEQUANTIZE before the weights, so that the layer no longer rounds its input",
                        {},
                        expand_weights_first}}};
}

}  // namespace tflpipe::c
