#pragma once

#include <string>

#include "targets/placement/options.h"
#include "tflpipe/model.h"

namespace tflpipe::firmware {

/// Whether the model's plan has a convolution, pool or PAD write over its own input. Only the reference kernels'
/// order of work allows that.
bool needs_reference_kernels(const Model& model);

/// A header for C11 and C++11 that includes nothing of TFLite Micro. `name` is an identifier, and starts every other.
std::string write_header(const Model& model, const std::string& name, const placement::Arena& arena,
                         const placement::Board& board);

}  // namespace tflpipe::firmware
