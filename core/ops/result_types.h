#pragma once

// The types of a new operator's results, for the text form and for `Builder` alike.

#include <optional>

#include "tflpipe/graph.h"

namespace tflpipe {

/// The element type and scale that the operands and options imply for a result, if they do. Its shape is unranked.
std::optional<TensorType> result_encoding(Op op, int index);

/// Some operators repeat the integer type of a result in an option. Sets that option, if it is unset.
void complete_type_option(Op op);

}  // namespace tflpipe
