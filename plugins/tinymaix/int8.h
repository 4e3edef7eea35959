#pragma once

// TinyMaix turns a float into an int8 result with a plain C cast, which cuts off the fraction and wraps around
// outside the range. These functions choose the numbers of a layer so that the cast does what TFLite's rounding and
// saturation would.

#include "network.h"

namespace tflpipe::tinymaix {

/// The mean error, in steps, of cutting off the fractions of values that lie around their zero point.
double truncation_error(int zero_point);

/// Makes a convolution saturate at both ends of its output's range, as its activation narrows it, and takes out the
/// mean truncation error. The bytes that it writes keep their meaning.
///
/// RELU6 is the only clamp that the runtime has. So the bias moves the lowest result to 0, the weight scales move the
/// highest to 6, and the output's scale and zero point in this one layer undo both.
void saturate(TmdlLayer& convolution, const Format& format);

/// An encoding that holds every sum of two operands, since ADD cannot saturate. Its error is that of the
/// sums which the activation will let through.
Operand wide_sum(const Operand& first, const Operand& second, Activation activation);

}  // namespace tflpipe::tinymaix
