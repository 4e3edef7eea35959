#pragma once

#include <span>

#include "tiling/program.h"

namespace tflpipe::memory {

/// Replaces the layers of each stage by their tiles, in the model that `network` was read from or in a copy of it.
/// The stages are in order, and each has a program. Their outputs stay the same tensors, and weights are shared.
void tile_stages(Model& model, const Network& network, std::span<const Stage> stages);

}  // namespace tflpipe::memory
