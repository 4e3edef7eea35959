#pragma once

#include <string>
#include <string_view>

namespace tflpipe::tflite {

/// What a file that is not a model seems to be, and what to do about it: "it is an ONNX model; ...".
std::string describe_foreign(std::string_view file);

}  // namespace tflpipe::tflite
