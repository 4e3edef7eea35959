#include "ops/tensor/families.h"

namespace tflpipe {

void define_tensor_ops(const DefineOp& define) {
  using namespace tensor_ops;
  for (const auto family : {define_arithmetic, define_calls, define_comparisons, define_conversions, define_functions,
                            define_gathers, define_generators, define_joins, define_pads, define_reductions,
                            define_reshapes, define_scatters, define_searches, define_slices, define_spectra}) {
    family(define);
  }
}

}  // namespace tflpipe
