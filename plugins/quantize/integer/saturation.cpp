#include "integer/saturation.h"

#include <algorithm>

#include "tflpipe/facts.h"

namespace tflpipe::quantizer {

bool commutes_with_clamping(Op op) {
  return has_trait(op.code(), Trait::MovesData) ||
         op.is_any({OpCode::Maximum, OpCode::MaxPool2D, OpCode::Minimum, OpCode::Pad, OpCode::PadV2, OpCode::ReduceMax,
                    OpCode::ReduceMin, OpCode::Relu6});
}

Range distinguished_range(Op reader, Range range, const TensorStatistics& input, DType dtype) {
  // e^-x is below half a step of the result from here on.
  const float vanishing = dtype == DType::Int16 ? 12 : 7;
  switch (reader.code()) {
    case OpCode::Relu: return {0, range.high};
    case OpCode::HardSwish: return range.within({-3, range.high});
    case OpCode::Gelu: return range.within({-4, range.high});
    case OpCode::Logistic: return range.within({-vanishing, vanishing});
    case OpCode::Tanh: return range.within({-vanishing / 2, vanishing / 2});
    case OpCode::Softmax: {
      if (!is_ordinary(input.least_row_maximum) || reader.get(attr::beta) <= 0) return range;
      // A row may hold many such values, so each must vanish by a wider margin.
      const float negligible = std::min(input.least_row_maximum - ((vanishing + 5) / reader.get(attr::beta)), 0.0F);
      return {input.unbounded ? negligible : std::max(range.low, negligible), range.high};
    }
    default: return range;
  }
}

bool absorbs_low_infinities(Tensor tensor) {
  return tensor.only_reader().is_any({OpCode::MaxPool2D, OpCode::ReduceMax, OpCode::Softmax});
}

}  // namespace tflpipe::quantizer
