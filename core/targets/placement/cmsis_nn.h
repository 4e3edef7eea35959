#pragma once

#include "targets/placement/kernel_needs.h"

namespace tflpipe::placement {

/// Turns the reference kernel's needs into those of CMSIS-NN's, where it has one: for a core with the DSP extension or
/// with Helium, optimised for speed. Where compilers differ, the larger need counts.
void adjust_for_cmsis_nn(Op op, bool helium, KernelNeeds& needs);

}  // namespace tflpipe::placement
