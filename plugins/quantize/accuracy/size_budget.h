#pragma once

#include "accuracy/segments.h"

namespace tflpipe::quantizer {

/// Changes `layers` so that the file takes at most `settings.size`, with the least loss on `trial`: weights go to four
/// bits where that adds the least noise for each byte saved, and without integer activations, bytes to spare go to the
/// noisiest layers as half floats. Throws CheckError, with the smallest size there is, if that is too large.
Plan fit_size(const Model& source, const Scheme& scheme, const Plan& layers, const Settings& settings,
              const Trial& trial, PassContext& context);

}  // namespace tflpipe::quantizer
