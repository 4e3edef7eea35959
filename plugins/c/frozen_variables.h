#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::c {

/// Puts constants in the place of the variable tensors that nothing writes, such as a GRU's first state in a raw
/// export. A runtime's caller may set those, but a caller of the C cannot.
Pass freezing_pass();

}  // namespace tflpipe::c
