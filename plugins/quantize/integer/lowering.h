#pragma once

#include <vector>

#include "plan.h"
#include "tflpipe/rewrite.h"

namespace tflpipe::quantizer {

/// Rewrites of float operators that have no kernel for `dtype` as others that have. They spare `excluded`.
std::vector<Rewrite> lowerings(DType dtype, const OpSet& excluded = {});

}  // namespace tflpipe::quantizer
