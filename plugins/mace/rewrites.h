#pragma once

#include <vector>

#include "tflpipe/rewrite.h"

namespace tflpipe::mace {

/// Identities that turn operators which MACE Micro lacks into ones that it has.
std::vector<Rewrite> lowering_rewrites();

}  // namespace tflpipe::mace
