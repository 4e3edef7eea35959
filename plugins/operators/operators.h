#pragma once

#include "tflpipe/kernel.h"

namespace tflpipe::operators {

CustomOperator detection_post_process();
CustomOperator transposed_convolution_with_bias();

}  // namespace tflpipe::operators
