#include "ops/definition.h"

namespace tflpipe {

void define_network_ops(const DefineOp& /*define*/) {}

}  // namespace tflpipe
