#pragma once

#include "tflpipe/graph.h"

namespace tflpipe {

/// What a variable tensor holds before the first call.
Array reset_value(Tensor variable);

}  // namespace tflpipe
