#include "ops/definition.h"

namespace tflpipe {

void define_tensor_ops(const DefineOp& /*define*/) {}

}  // namespace tflpipe
