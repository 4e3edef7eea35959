#pragma once

#include "network.h"

namespace tflpipe::tinymaix {

/// Gives each operand its offset and the buffer its size. The input is at offset 0, where tm_load points it.
void plan_buffer(Network& network);

}  // namespace tflpipe::tinymaix
