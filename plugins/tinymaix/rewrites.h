#pragma once

#include <vector>

#include "tflpipe/rewrite.h"

namespace tflpipe::tinymaix {

/// Identities that turn operators which the stock runtime lacks, or gets wrong, into ones that it has.
std::vector<Rewrite> lowering_rewrites();

}  // namespace tflpipe::tinymaix
