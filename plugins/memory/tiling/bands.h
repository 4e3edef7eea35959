#pragma once

#include <cstdint>

#include "tiling/program.h"

namespace tflpipe::memory {

/// Cuts the stage into `count` bands of about equal height.
void cut_evenly(const Network& network, Stage& stage, int count);

/// Moves rows from the fullest band to others for as long as that helps. Even bands are not equally full: the first
/// has the whole input beside it, the last the whole output. Returns the steps of all the programs that it weighed.
std::int64_t balance(const Network& network, Stage& stage);

}  // namespace tflpipe::memory
