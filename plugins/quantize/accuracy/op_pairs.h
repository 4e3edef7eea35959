#pragma once

#include "plan.h"
#include "tflpipe/pass.h"

namespace tflpipe::quantizer {

/// Publishes each planned operator of the context's model as a model of its own, beside the one for its float form in
/// `source`: `.ops/003_CONV_2D.float.tflite` and `.ops/003_CONV_2D.quantized.tflite`.
void add_op_pairs(PassContext& context, const Model& source, const Plan& plan);

}  // namespace tflpipe::quantizer
