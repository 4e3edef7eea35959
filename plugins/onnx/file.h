#pragma once

#include <string>
#include <vector>

#include "network.h"

namespace tflpipe::onnx {

struct OnnxFile {
  Bytes bytes;
  /// By wire id; empty for a value that the file does not hold.
  std::vector<std::string> names;
};

/// The `.onnx` file. The main graph's inputs and outputs keep their labels, which must differ, as names; other values
/// get a number where theirs is taken.
OnnxFile write_onnx(const Network& network, const Body& main);

}  // namespace tflpipe::onnx
