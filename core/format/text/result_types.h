#pragma once

#include "tflpipe/graph.h"

namespace tflpipe::text {

/// Gives each result of a new operator the type that its operands imply. Throws Error if they imply none.
void infer_result_types(Op op);

/// Some operators repeat the integer type of a result in an option. Sets that option, if it is unset.
void complete_type_option(Op op);

}  // namespace tflpipe::text
