#pragma once

#include "tflpipe/graph.h"

namespace tflpipe {

/// Whether the file gives an operator a version that no known release has, so that its rules may be others.
bool is_newer_than_known(Op op);

}  // namespace tflpipe
