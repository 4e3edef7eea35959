#pragma once

#include "verify/trial.h"

namespace tflpipe {

/// Whether both results of `op`, or their difference, are only what rounding leaves where terms cancel, as in the sum
/// of x - mean(x). Any order of adding changes that, so it shows no fault.
bool is_cancellation_noise(Op op, const Array& expected, const Array& actual, const Trial& trial);

}  // namespace tflpipe
