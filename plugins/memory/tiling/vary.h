#pragma once

#include <random>
#include <vector>

#include "tiling/program.h"

namespace tflpipe::memory {

/// The stages after one small random change: to a stage's direction, grid, bands or ends, or to which stages there
/// are. The result may be no tiling at all; `estimate` tells.
std::vector<Stage> vary(const Network& network, std::vector<Stage> stages, std::minstd_rand& random);

}  // namespace tflpipe::memory
