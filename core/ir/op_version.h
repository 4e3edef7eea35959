#pragma once

#include "tflpipe/graph.h"

namespace tflpipe {

struct StoredVersion {
  /// As read from the file or set by a pass; 1 for a new operator.
  int version = 1;
  /// The operator is new, or its options or operand types have changed since.
  bool outdated = true;
};

StoredVersion stored_version(Op op);

}  // namespace tflpipe
