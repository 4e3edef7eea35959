#pragma once

#include "tflpipe/value.h"

namespace tflpipe::view {

/// The fields with which the page shows the `worst_samples` of a report's `verification`.
Value::List sample_panels(const Value& verification);

}  // namespace tflpipe::view
