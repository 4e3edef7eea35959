#include "verify/eval/lone_operator.h"

#include "tflpipe/builder.h"
#include "tflpipe/eval.h"

namespace tflpipe::eval {

Array run_operator(OpCode code, const std::vector<Array>& inputs, Attributes attributes) {
  const Model scratch;
  const Builder builder(scratch.main());
  std::vector<Tensor> operands;
  operands.reserve(inputs.size());
  for (const Array& input : inputs) operands.push_back(input ? builder.constant(input) : Tensor());
  return evaluate(builder.op(code, operands, std::move(attributes)).producer()).at(0);
}

}  // namespace tflpipe::eval
