#pragma once

#include <string>
#include <string_view>

#include "tflpipe/error.h"

namespace tflpipe::onnx {

/// A ModelError that does not name its operator yet.
class Unsupported : public ModelError {
 public:
  using ModelError::ModelError;
};

/// Gives up on the operator that is being converted, which the message then names.
[[noreturn]] inline void unsupported(std::string_view limit) { throw Unsupported(std::string(limit)); }

}  // namespace tflpipe::onnx
