#pragma once

// Which lowerings of the catalogue quantising uses, and where.

#include <vector>

#include "plan.h"
#include "tflpipe/pass.h"

namespace tflpipe::quantizer {

/// Rewrites of float operators that have no kernel for `dtype` as others that have. They spare `excluded`.
std::vector<Rewrite> lowerings(DType dtype, const OpSet& excluded = {});

/// Turns each planned FULLY_CONNECTED that has a scale for each row into a 1x1 CONV_2D. Some runtimes read only the
/// first scale of the former, and its version does not tell them otherwise.
void convolve_scaled_rows(PassContext& context, const Plan& plan);

}  // namespace tflpipe::quantizer
