// Custom operators that common models use, so that those can be evaluated and verified from end to end.

#include "tflpipe/plugin.h"

#include "operators.h"

TFLPIPE_PLUGIN(registry) {
  registry.add_operator("TFLite_Detection_PostProcess", tflpipe::operators::detection_post_process());
  registry.add_operator("Convolution2DTransposeBias", tflpipe::operators::transposed_convolution_with_bias());
}
