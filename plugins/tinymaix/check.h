#pragma once

#include <string>

#include "network.h"
#include "tflpipe/pass.h"

namespace tflpipe::tinymaix {

/// Has verification run the file's bytes against the context's model. `network` tells only how the runtime is built,
/// and which layer to ask for each tensor.
void check_tmdl(PassContext& context, const std::string& file, const Network& network);

}  // namespace tflpipe::tinymaix
