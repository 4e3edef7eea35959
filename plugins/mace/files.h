#pragma once

#include <string>
#include <string_view>

#include "net.h"

namespace tflpipe::mace {

/// The one-file model that `CreateMaceMicroEngineFromBinary` takes.
std::string model_file(const Net& net);

/// C++ that defines the model's kernel array and a function that makes an engine with it.
std::string kernel_source(const Net& net, std::string_view stem);

/// The graph for a person to read.
Value graph_description(const Net& net);

}  // namespace tflpipe::mace
