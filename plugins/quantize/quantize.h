#pragma once

#include "settings.h"
#include "tflpipe/pass.h"

namespace tflpipe::quantizer {

/// The pass `quantize`, in any mode but `float32`.
void quantize_model(PassContext& context, const Settings& settings);

}  // namespace tflpipe::quantizer
