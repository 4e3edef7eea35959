#pragma once

#include <string>

#include "network.h"

namespace tflpipe::onnx {

/// The `.onnx` file. The main graph's inputs and outputs keep their labels, which must differ, as names; other values
/// get a number where theirs is taken.
std::string write_onnx(const Network& network, const Body& main);

}  // namespace tflpipe::onnx
