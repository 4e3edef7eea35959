#pragma once

#include "tflpipe/pass.h"

namespace tflpipe::c {

/// Spells out each WHILE whose number of turns is known, as that of a Keras recurrent layer is.
Pass unrolling_pass();

}  // namespace tflpipe::c
