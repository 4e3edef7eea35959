#pragma once

#include "tflpipe/error.h"

namespace tflpipe {

/// An operator's operands or options contradict its kind or each other, whatever the runtime, sizes and values.
/// A model is refused for this on reading, unlike for a form that runtimes merely lack or that a pass can mend.
class OperandError : public ModelError {
 public:
  using ModelError::ModelError;
};

}  // namespace tflpipe
