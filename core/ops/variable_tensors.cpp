#include "ops/variable_tensors.h"

#include <algorithm>

namespace tflpipe {

Array reset_value(Tensor variable) {
  Array value = Array::zeros(variable.dtype(), variable.shape().fixed());
  // The runtimes mind the zero point of int8 state alone.
  if (variable.dtype() == DType::Int8)
    std::ranges::fill(value.mutable_bytes(), static_cast<std::byte>(variable.quantization().zero_point()));
  return value;
}

}  // namespace tflpipe
