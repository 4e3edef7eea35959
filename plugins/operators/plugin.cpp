// Custom operators that common models use, so that those can be evaluated and verified from end to end.

#include "tflpipe/plugin.h"

#include "format/custom_options.h"
#include "operators.h"

TFLPIPE_PLUGIN(registry) {
  using namespace tflpipe;
  registry.add_operator(std::string(custom_ops::Detection::name), operators::detection_post_process());
  registry.add_operator(std::string(custom_ops::TransposedConvolution::name),
                        operators::transposed_convolution_with_bias());
}
