#pragma once

#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe::eval {

/// The result of an operator that stands in no graph, for those who read another format. An input may be absent.
/// Throws ModelError if the inputs do not fit it.
Array run_operator(OpCode code, const std::vector<Array>& inputs, Attributes attributes = {});

}  // namespace tflpipe::eval
