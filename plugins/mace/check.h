#pragma once

#include <string>

#include "net.h"
#include "tflpipe/pass.h"

namespace tflpipe::mace {

/// Has verification run the file's bytes against the context's model. `net` tells only which operator to ask for each
/// tensor.
void check_mace(PassContext& context, const std::string& file, const Net& net);

}  // namespace tflpipe::mace
